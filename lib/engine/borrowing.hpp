// Which connection a pooled client can take, and for how long it keeps one.
#pragma once

#include "engine/state.hpp"
#include "session/sharing.hpp"

namespace rowstash::engine {

/// Equal for equal settings, and zero for unknown ones. It decides only which connection is preferred.
std::uint64_t preference_of(const session::Settings* settings);
/// By when a connection that nobody has borrowed must be used or closed.
cache::Time idle_until(const session::ServerState& connection);
/// Whether the client can take the connection as it is. If not, that needs a new session.
bool can_take(const session::Session& session, const session::ServerState& connection,
              const ThreadState& thread, cache::Time now);
/// Ends what the client's ties owe to doubts about the catalog, once this thread has a catalog that can.
void resolve_doubts(session::Session& session, ThreadState& thread);

/// One client's clock for giving back.
class Borrowing {
 public:
  /// How long a connection that nobody else needs waits for the client to ask about its last statement.
  static constexpr std::chrono::milliseconds lingers_for{200};

  enum class Next : std::uint8_t {
    keep,
    linger,  ///< Keep it until another client waits. If one does now, part.
    part,    ///< Pay the debts for Need::parting, and ask again.
    give_back,
  };

  explicit Borrowing(cache::Time now) : answered_(now) {}

  void on_answered(cache::Time now) { answered_ = now; }
  /// Between commands. `may_linger` is false in a pool's spare place, and `has_parted` once the debts are
  /// paid.
  Next next(const session::Session& session, session::Tie tie, bool may_linger, bool has_parted,
            cache::Time now) const;
  /// Whether that may have another answer by now, with no command in between.
  bool is_due(session::Tie tie, cache::Time now) const;
  /// Whether a server would have closed the client's connection by now.
  bool has_idled_out(const session::Session& session, cache::Time now) const;
  /// The same for a client in mid-reply. `writes` counts what it has been sent, and is nothing in between.
  bool has_stalled(const session::Session& session, std::optional<std::uint32_t> writes, cache::Time now);

 private:
  cache::Time answered_;  ///< The end of the last command that had a connection.
  std::optional<std::pair<std::uint32_t, cache::Time>> stall_;  ///< The count of writes, and since when.
};

}  // namespace rowstash::engine
