// A client's command, as far as the proxy has read it.
#pragma once

#include <functional>

#include "session/prepared.hpp"
#include "session/shelf_quota.hpp"

namespace rowstash::session {

/// How things stood when a command came, before any key was made for it.
struct Arrival {
  cache::Time time;
  std::uint64_t privilege_epoch = 0;
  cache::ServerId followed_server = 0;
  bool verifying = false;      ///< A hit must go to the server too.
  bool has_max_stale = false;  ///< The configuration gives it to some reads.
  bool strict = false;         ///< Whatever its policy, as another process may have had the client's writes.
  /// When the server last answered, if it is down and the longest if_down has not passed since.
  std::optional<cache::Time> contact_lost;
  const Shapes* shapes = nullptr;  ///< The thread's. Unlike the rest, its catalog may have changed since.
  bool follows_binary_log = false;
  ShelfQuota* shelf_quota = nullptr;  ///< The process's. Without it, no statement is kept.
  /// Whether DDL since that version of the catalog may have sent writes to other tables. A binary log comes
  /// with it.
  const std::function<bool(std::uint64_t)>* rerouted_since = nullptr;

  /// The same, for one read's if_down.
  std::optional<cache::Time> contact_lost_within(cache::Clock::duration if_down) const {
    return contact_lost && time - *contact_lost < if_down ? contact_lost : std::nullopt;
  }
};

/// It borrows the command's bytes.
struct Request {
  Arrival arrival;
  wire::Command command = wire::Command::sleep;
  std::string_view payload;
  std::string_view text;  ///< Of a query, a prepare, or the statement that is executed.
  Prepared* prepared = nullptr;
  std::vector<wire::Parameter> parameters;
  bool brings_types = false;    ///< It is an execute that gives its parameters' types.
  bool has_key = false;         ///< Whether the text and the parameters are all that its result depends on.
  bool wants_settings = false;  ///< A shortcut or a lesson needs them, whatever the statement is.
  bool asked_cluster = false;   ///< The node has been asked to catch up for it.

  // After understand():
  sql::Scan scan;
  std::string schema;  ///< That its names resolve in.
  ShapePtr shape;
  bool blind = false;  ///< The settings that it was analysed under may be wrong, and cannot be probed.

  bool binary() const { return command == wire::Command::execute; }
  /// Whether it runs `shape`, rather than just prepares it.
  bool runs() const { return command != wire::Command::prepare; }
  bool is_statement() const { return command == wire::Command::query || binary(); }
  bool has_reply() const { return command != wire::Command::close && command != wire::Command::long_data; }
  /// Whether a statement of Rowstash's own, or a ranking, may give the rows in place of this one.
  bool allows_substitute() const { return !arrival.verifying && !types_changed(); }
  /// If so, the server may still take a parameter for the type that it had in an earlier execution.
  bool types_changed() const { return prepared != nullptr && prepared->types_changed(); }
  /// The statement as its key holds it.
  std::string_view key_text() const;
  /// Whether it is a read that some policy could have cached.
  bool may_be_cached() const {
    const sql::Refusal& refusal = shape->analysis.refusal;
    return !refusal || (refusal.only_drifts && (arrival.has_max_stale || !scan.hints.max_stale.empty()));
  }
  /// Whether it is one statement that starts with these words.
  bool starts_with(std::string_view first, std::string_view second = {}) const;

  /// Call it before the command's bytes move, which they do if the client sends more of it, or a file.
  void release_payload();
  /// Frees what a large request left.
  void trim();
};

}  // namespace rowstash::session
