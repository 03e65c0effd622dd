// Who gets which of a pool's connections, and when.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "cache/stamp.hpp"
#include "wire/login.hpp"

namespace rowstash::engine {

/// What only a new connection can change.
struct ConnectionKind {
  wire::Capabilities capabilities = 0;
  std::uint16_t collation = 0;
  wire::Login::Use tls = wire::Login::Use::never;
  std::uint64_t server = 0;  ///< Changes whenever the proxy moves to another.

  auto operator<=>(const ConnectionKind&) const = default;
};

/// A connection, as far as lending goes.
struct Lendable {
  virtual ~Lendable() = default;
  virtual bool holds_statement(std::string_view key) const = 0;

  ConnectionKind kind;
  std::uint64_t settings = 0;  ///< A hash. It decides nothing but which connection is preferred.
  std::size_t thread = 0;      ///< That last used it.
  cache::Time expires;         ///< If it stays idle.
};

/// It counts places, each of which may hold a connection. `size` of them are for anyone, and one more is for
/// what must not wait behind the others. After any other call, take next_grant() until there is none.
class Lending {
 public:
  /// How long a waiter lets later ones go first, while the free connections are of their kind and not of its
  /// own. Without that, two kinds of client in a full pool would cause a login for every other statement.
  static constexpr std::chrono::milliseconds max_overtaken{20};

  using Ticket = std::uint64_t;
  enum class Need : std::uint8_t {
    ordinary,
    urgent,  ///< It gets the spare place.
    login,   ///< The same, and empty.
  };
  struct Want {
    ConnectionKind kind;
    std::uint64_t settings = 0;
    std::string_view statement;  ///< It must last for as long as the wait.
    std::size_t thread = 0;
    Need need = Need::ordinary;
    bool makes_room =
        false;  ///< The server allows no more connections, so it takes any idle one to close it.
  };
  struct Grant {
    Ticket ticket = 0;
    /// If it is null or of another kind, the borrower opens one in its place.
    std::unique_ptr<Lendable> connection;
  };

  explicit Lending(std::size_t size) : size_(size) {}

  /// A smaller size takes effect as connections come back or are swept.
  void resize(std::size_t size) { size_ = size; }
  Ticket ask(const Want& want);
  /// For a waiter that has had no grant, and has waited long enough.
  void withdraw(Ticket ticket);
  /// Frees a place that was granted for this need. Gives the connection back if the pool has no room for it.
  std::unique_ptr<Lendable> give_back(Need need, std::unique_ptr<Lendable> connection);
  /// The holder of the spare place is tied to its connection, and has an ordinary place from now on. If none
  /// was free, there is no spare until one is given back. Gives an idle connection that has lost its place.
  std::unique_ptr<Lendable> vacate_spare();
  std::optional<Grant> next_grant(cache::Time now);
  /// Takes out that thread's idle connections that have expired, are too many, or lead to another server.
  std::vector<std::unique_ptr<Lendable>> sweep(std::size_t thread, std::uint64_t server, cache::Time now);

  /// Whether the proxy may borrow for a refresh: a place is free, and refreshes have less than a quarter.
  bool begin_refresh();
  void end_refresh() { --refreshes_; }

  std::size_t size() const { return size_; }
  std::size_t lent() const { return lent_ + (spare_lent_ ? 1 : 0); }
  std::size_t idle() const { return idle_.size(); }
  std::size_t waiters() const { return waiters_.size() + urgent_.size(); }

 private:
  static constexpr std::size_t max_passed_over = 64;

  struct Waiter {
    Ticket ticket = 0;
    Want want;
    std::optional<cache::Time> overtaken;  ///< When that first happened.
  };

  /// The index of the idle connection that suits it best, if there is one of its kind.
  std::optional<std::size_t> best_for(const Want& want) const;
  std::optional<Grant> overtake(cache::Time now);
  Grant grant(std::deque<Waiter>& queue, std::size_t waiter, std::optional<std::size_t> connection);

  std::size_t size_;
  std::size_t lent_ = 0, refreshes_ = 0;
  bool spare_lent_ = false;
  bool is_overdrawn_ = false;  ///< The spare place is lent as an ordinary one.
  Ticket last_ticket_ = 0;
  std::vector<std::unique_ptr<Lendable>> idle_;  ///< The last to come back is at the end.
  std::deque<Waiter> waiters_, urgent_;          ///< A client waits once at a time, which bounds them.
};

}  // namespace rowstash::engine
