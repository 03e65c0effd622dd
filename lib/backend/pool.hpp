// One account's server connections, for the clients of all threads.
#pragma once

#include <mutex>
#include <unordered_map>

#include "backend/pooled_connection.hpp"
#include "engine/contact.hpp"
#include "engine/login_delays.hpp"
#include "engine/login_verdicts.hpp"
#include "io/event.hpp"
#include "session/tie.hpp"

namespace rowstash::backend {

/// What pools need to know of the server. Its functions are thread-safe.
struct PoolServer {
  const cache::Ledger& ledger;
  const engine::Contact& contact;
  std::function<policy::Address()> address;
  std::function<std::uint64_t()> moves;  ///< Grows once the address leads to another server.
  std::function<std::uint64_t()> catalog_version;
  const std::atomic<cache::Time>& globals_changed;
  /// Hears each greeting, with the value that moves() had before the connection was made.
  std::function<void(const std::string& payload, std::uint64_t moves)> greeted;
};

/// A reload replaces it whole.
struct PoolSetup {
  policy::PoolSettings settings;
  io::TlsContext tls;
  policy::Duration login_timeout{};
  bool proxy_protocol = false;
  std::optional<std::string> previous_password;  ///< The pool fills it in.

  std::string password(engine::PoolPassword which) const {
    return (which == engine::PoolPassword::current ? settings.password : previous_password).value_or("");
  }
  Destination destination(policy::Address address) const {
    return {std::move(address), tls, login_timeout, proxy_protocol};
  }
};

struct PoolUsage {
  std::string user;
  std::size_t size = 0, clients = 0, lent = 0, idle = 0, waiters = 0;
  std::array<std::size_t, session::tie_names.size()> tied{};  ///< Of those that are lent.
  std::array<std::uint64_t, session::tie_names.size()> ties{};
  std::uint64_t borrows = 0, waits = 0, timeouts = 0, logins = 0;
  cache::Clock::duration waited{};

  /// Such as "1 tied by locks, 3 tied by transaction".
  std::string reasons() const;
};

/// Thread-safe. Clients use it through a Lease.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  Pool(const PoolServer& server, PoolSetup setup);

  const std::string& user() const { return user_; }
  std::shared_ptr<const PoolSetup> setup() const;
  void configure(PoolSetup setup);
  PoolUsage usage() const;

  /// See LoginDelays::attempt().
  std::optional<cache::Time> note_attempt(const std::string& address, bool is_right);
  std::optional<engine::LoginVerdict> verdict(const engine::LoginCase& login) const;
  /// The OK of the proxy's last login that the server answered, however old.
  std::optional<engine::LoginVerdict> last_accepted(const engine::LoginCase& login) const;

  /// Null unless the proxy may borrow for a refresh. That counts as under way for as long as this is held.
  std::shared_ptr<void> begin_refresh();

  /// Takes out the calling thread's idle connections that are no use by then.
  std::vector<std::unique_ptr<engine::Lendable>> sweep(cache::Time now);

 private:
  friend class Lease;
  using Lending = engine::Lending;

  /// A borrower's place in the queue.
  struct Waiter {
    io::Loop* loop = &io::Loop::current();
    Lending::Need need = Lending::Need::ordinary;
    Lending::Ticket ticket = 0;
    io::Gate served;  ///< Once it is raised, `connection` is of `loop`, parked or null.
    std::unique_ptr<engine::Lendable> connection;
  };
  struct Lingerer {
    io::Loop* loop = nullptr;
    std::weak_ptr<std::function<void()>> recall;
  };

  /// Gives whether it was served at once.
  bool enqueue(Waiter& waiter, const Lending::Want& want);
  /// Ends a wait that began then. Gives whether it was served.
  bool end_wait(Waiter& waiter, cache::Time began, bool timed_out);
  void give_back(Lending::Need need, PooledConnectionPtr connection);
  void vacate_spare();

  // These need the mutex. `here` is the calling thread's loop, if it has one.
  void serve(const io::Loop* here);
  void hand_over(Lending::Grant grant, Lending::Need need, const io::Loop* here);

  const PoolServer& server_;
  const std::string user_;
  mutable std::mutex mutex_;
  std::shared_ptr<const PoolSetup> setup_;
  Lending lending_;
  engine::LoginVerdicts verdicts_;
  engine::LoginDelays delays_;
  std::unordered_map<Lending::Ticket, Waiter*> waiters_;
  std::unordered_map<const void*, Lingerer> lingerers_;
  std::uint16_t login_status_ = 0;
  PoolUsage counts_;
};

using PoolPtr = std::shared_ptr<Pool>;

}  // namespace rowstash::backend
