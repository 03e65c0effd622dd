// What a host says of its own replication.
#pragma once

#include "engine/replica_progress.hpp"
#include "mysql/connection.hpp"

namespace rowstash::hosts {

struct Replication {
  enum class State : std::uint8_t { none, running, stopped };

  State state = State::none;
  bool is_read_only = false;
  std::optional<std::uint64_t> seconds_behind;  ///< By its own account, if it gives one.
  engine::LogPlace applied;
  /// Why its rows may not be those of `applied` in the log of the server that was named; or empty.
  std::string fault;
  /// These grow with each statement that changes rows, and definitions or grants. Replication may count too.
  std::uint64_t writes = 0, redefinitions = 0;
};

std::string_view name_of(Replication::State state);

/// For one connection.
class ReplicationReader {
 public:
  explicit ReplicationReader(mysql::Connection& connection) : connection_(connection) {}

  /// `source` is the identity of the followed server. Throws QueryError.
  Replication read(std::string_view source, cache::Time now);
  /// Whether it has any source, in one statement.
  bool has_source();

 private:
  using Channel = std::map<std::string, std::string, std::less<>>;

  /// Nothing if the account may not see them.
  std::optional<std::vector<Channel>> read_channels();
  void read_counters();
  void take_channel(const Channel& channel, std::string_view source, Replication& found) const;
  void read_unaided(Replication& found);

  mysql::Connection& connection_;
  bool may_see_channels_ = true;
  std::map<std::string, std::string> status_;
  cache::Time counted_;
};

}  // namespace rowstash::hosts
