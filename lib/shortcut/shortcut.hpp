// The interface behind which paging, rankings and write-behind answer statements in their own ways.
#pragma once

#include <functional>
#include <variant>

#include "engine/read.hpp"
#include "io/event.hpp"
#include "session/access.hpp"

namespace rowstash::shortcut {

/// The client's command, analysed. It is valid until answer() ends.
struct OfferedStatement {
  /// The scan, the parameters, the protocol (binary()) and the schema that names resolve in. Without
  /// has_key, the parameters are not to be trusted and only Pass is a fit answer.
  const session::Request& request;
  const sql::Analysis& analysis;
  sql::CatalogPtr catalog;  ///< That it was analysed under. Null while there is none.
  std::uint64_t catalog_version = 0;
  session::SettingsPtr settings;  ///< Null if they could not be read.
  /// Alike for connections of one account, roles, privileges, settings, schema and protocol. Empty without
  /// settings or has_key. It does not change with a privilege change that a newer connection has seen, so
  /// whoever remembers a permission by it forgets that when the ledger's privilege_epoch() moves.
  std::string context;
  policy::Policy policy;
  session::CacheAccess access;
  std::vector<cache::Tag> account_tags;  ///< Of the connection.
  /// Autocommit outside a transaction and any lock, on tables that no temporary table hides.
  bool stands_alone = false;
  std::uint64_t connection = 0;  ///< As after_passed() gets it.
  wire::Capabilities capabilities = 0;
  /// Fires at a KILL QUERY. A long wait must end then, and the client is told whatever the answer is, unless
  /// that is Done or Accepted.
  io::Interrupt kill_switch;
};

using engine::Read;

/// What a shortcut may do on the client's connection, and so with the client's privileges.
class Channel {
 public:
  /// Nothing if the text is not cacheable for this connection now.
  virtual std::optional<Read> plan(std::string text, std::vector<wire::Parameter> parameters) = 0;
  /// From the memory tier alone, and not judged.
  virtual cache::EntryPtr in_memory(const Read& read) = 0;
  /// Whether the connection may be given this entry's rows, by its stamp, age and arrival. A hit may
  /// start copying the entry to Redis, which goes on after the statement has ended.
  virtual io::Task<bool> may_serve(const Read& read, cache::EntryPtr entry) = 0;
  /// From the memory tier or Redis, and fit to serve. Null on a miss.
  virtual io::Task<cache::EntryPtr> look_up(const Read& read) = 0;
  /// The same, or else from the server, which fills the cache. Null on an error, or a result over max_result.
  virtual io::Task<cache::EntryPtr> fetch(const Read& read) = 0;
  /// Whether it was the size that made the last fetch() fail.
  virtual bool fetched_too_much() const { return false; }

  struct Relayed {
    wire::Outcome outcome;
    std::optional<wire::ResultSet> result;  ///< If the reply was one result, within max_result.
  };
  /// Sends the client's own statement to the server and the reply to the client. Then answer Done.
  virtual io::Task<Relayed> relay() = 0;

 protected:
  ~Channel() = default;
};

/// The next shortcut, the cache or the server gets the statement.
struct Pass {};
/// The client has had its reply, through Channel::relay().
struct Done {};
/// Counts as a hit.
struct Rows {
  std::shared_ptr<const wire::ResultSet> result;
  cache::Diagnostics diagnostics;
};
/// The server never gets the statement. The status flags are filled in.
struct Accepted {
  wire::Ok ok;
  std::optional<std::uint64_t> last_insert_id;  ///< If it has generated one.
};
using Answer = std::variant<Pass, Done, Rows, Accepted, wire::Error>;

/// A row of ROWSTASH STATS and a Prometheus metric. docs/operations.md lists each.
struct Metric {
  std::string_view name;  ///< Without "rowstash_". A counter's ends in "_total".
  std::string_view help;
  double value = 0;
};

/// The answer to a ROWSTASH statement.
struct Report {
  std::vector<std::string_view> columns;
  std::vector<std::vector<std::string>> rows;
};

/// Every loop calls it, so it is thread-safe. It is destroyed after those loops.
class Shortcut {
 public:
  virtual ~Shortcut() = default;

  /// Asked of every statement that runs, hits included, so it is quick. The policy is the default for a
  /// statement that is not cacheable.
  virtual bool concerns(const sql::Analysis& analysis, const policy::Policy& policy) const = 0;
  /// Whether the server can always answer in its place, as `verify` has it do.
  virtual bool only_speeds_reads() const { return false; }
  /// Comes before the cache is looked at.
  virtual io::Task<Answer> answer(const OfferedStatement& statement, Channel& channel) = 0;
  /// After a statement that concerned it and was passed on has had its reply, or lost its connection, and
  /// before the client hears. It is also called for every later statement of the same transaction.
  /// `finished`: the connection is outside any transaction and LOCK TABLES, or is gone. `connection` is
  /// unique in this process.
  virtual io::Task<> after_passed(std::uint64_t /*connection*/, bool /*finished*/) { co_return; }
  /// Before a clean exit, once no statement is under way.
  virtual io::Task<> leave() { co_return; }

  /// Adds rows of an item and its value to ROWSTASH EXPLAIN, for a statement that concerns it.
  virtual void explain(const OfferedStatement& statement, Report& report) const = 0;
  virtual std::vector<Metric> metrics() const = 0;
  /// The words after ROWSTASH, in upper case, from an admin. Nothing if they are not its own.
  virtual io::Task<std::optional<std::variant<Report, wire::Error>>> administer(
      std::span<const std::string> /*words*/) {
    co_return std::nullopt;
  }
};

}  // namespace rowstash::shortcut
