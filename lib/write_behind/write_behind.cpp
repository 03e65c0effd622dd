#include "write_behind/write_behind.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cache/recent.hpp"
#include "mysql/catalog_loader.hpp"
#include "shortcut/permit.hpp"
#include "sql/text.hpp"
#include "write_behind/background.hpp"
#include "write_behind/row_hashes.hpp"

namespace rowstash::write_behind {
namespace {

using shortcut::Answer;
using shortcut::Channel;
using shortcut::OfferedStatement;

/// Without a binary log, a privilege change on the server itself is never heard of.
constexpr std::chrono::minutes permission_lifetime{1};
constexpr std::size_t max_permissions = 4096;

/// The server has let this account run this shape.
struct Permission {
  shortcut::Permit permit;
  io::Time expires = io::Time::min();
};

bool has_table(const std::vector<sql::TableName>& tables, const sql::TableName& wanted) {
  return std::any_of(tables.begin(), tables.end(), [&](const sql::TableName& table) {
    return sql::same_word(table.name, wanted.name) && sql::same_word(table.schema, wanted.schema);
  });
}

bool may_change(const sql::Analysis& analysis, const sql::TableName& table) {
  const sql::Writes& writes = analysis.writes;
  // A change to everyone's privileges counts as a write to everything, though it changes no row.
  const bool only_privileges = writes.privileges && !writes.definitions && !analysis.reads_unlisted;
  // DDL that reads a table may lock its rows, or give it a child.
  const bool redefines = writes.defines() && (analysis.reads_unlisted ||
                                              sql::RedefinedNames(writes.redefined, true).has_table(table));
  return (writes.everything && !only_privileges) || redefines || !analysis.unknown_writes.empty() ||
         has_table(writes.tables, table) || analysis.has(sql::locks_tables | sql::opaque);
}

bool may_read(const sql::Analysis& analysis, const sql::TableName& table) {
  return analysis.reads_unlisted || has_table(analysis.tables, table);
}

/// A later statement could wait for the queue, but the transaction's snapshot may be older by then.
bool may_start_transaction(const sql::Analysis& analysis) {
  return analysis.has(sql::ends_transaction) && analysis.kind != sql::Kind::finish;
}

bool takes_snapshot(const OfferedStatement& statement) {
  return statement.analysis.kind != sql::Kind::begin ||
         std::ranges::any_of(statement.request.scan.tokens,
                             [](const sql::Token& token) { return sql::same_word(token.text, "SNAPSHOT"); });
}

/// Whether it may read from the snapshot of a transaction.
bool reads_snapshot(const OfferedStatement& statement) {
  return statement.analysis.kind != sql::Kind::change && !statement.analysis.has(sql::locks_rows) &&
         (statement.settings == nullptr ||
          statement.settings->isolation != session::Isolation::read_committed);
}

/// Whether the locks of what it reads may outlast the statement. They would hold up the worker.
bool keeps_locks(const OfferedStatement& statement) {
  return !statement.stands_alone &&
         (statement.analysis.kind != sql::Kind::select || statement.analysis.has(sql::locks_rows) ||
          statement.settings == nullptr || statement.settings->isolation == session::Isolation::other);
}

/// Why the connection can use no hash. Empty if it can.
std::string_view connection_obstacle(const OfferedStatement& statement) {
  const session::Settings* settings = statement.settings.get();
  if (!statement.stands_alone)
    return "the connection is in a transaction, holds a lock or has a temporary table";
  if (settings == nullptr || statement.context.empty() || !statement.request.has_key)
    return "its settings or arguments are not known";
  for (const char* mode : {"EMPTY_STRING_IS_NULL", "PAD_CHAR_TO_FULL_LENGTH", "ORACLE"})
    if (settings->sql_mode.find(mode) != std::string::npos) return "its sql_mode changes values";
  if (statement.analysis.kind == sql::Kind::select)
    return settings->limits_selects ? "sql_select_limit is set" : "";
  return settings->ordinary_writes && settings->logs_writes
             ? ""
             : "the connection is read-only, or has set sql_log_bin or auto_increment_increment";
}

TableStatement on_table(const OfferedStatement& statement, const ListedTable& table) {
  TableStatement source{
      table, *statement.analysis.tree, {statement.request.scan, statement.request.parameters}};
  if (const session::Settings* settings = statement.settings.get()) {
    const std::string_view collation = settings->collation_connection;
    source.client = std::min(repertoire_of(settings->character_set_client),
                             repertoire_of(collation.substr(0, collation.find('_'))));
  }
  return source;
}

class WriteBehindShortcut final : public shortcut::Shortcut {
 public:
  WriteBehindShortcut(const policy::Config& config, const cache::Ledger& ledger,
                      mysql::CatalogKeeper& catalog, changes::ChangeLog& log)
      : ledger_(ledger), log_(log), background_(config, catalog, log) {}

  bool concerns(const sql::Analysis& analysis, const policy::Policy& /*policy*/) const override {
    return may_start_transaction(analysis) ||
           std::any_of(tables().begin(), tables().end(), [&](const auto& table) {
             return may_change(analysis, table) || may_read(analysis, table) ||
                    checks_against(analysis, table);
           });
  }

  io::Task<Answer> answer(const OfferedStatement& statement, Channel& channel) override {
    const WaitLimit limit{background_.queue.deadline(), statement.kill_switch};
    ListedTablePtr table;
    if (connection_obstacle(statement).empty()) table = table_of(statement);
    if (table && statement.analysis.kind == sql::Kind::change)
      co_return co_await write(statement, channel, table, limit);
    if (table) {
      std::optional<Answer> answer = co_await read(statement, channel, table, limit);
      if (answer) co_return std::move(*answer);
    }
    co_return co_await pass(statement, channel, claims_of(statement), limit);
  }

  io::Task<> after_passed(std::uint64_t connection, bool holds_nothing) override {
    background_.starts.after_statement(connection, holds_nothing);
    if (holds_nothing) co_await background_.fences.lift(connection);
  }

  io::Task<> leave() override { return background_.leave(); }

  void explain(const OfferedStatement& statement, shortcut::Report& report) const override {
    const ListedTablePtr table = table_of(statement);
    const bool writes = statement.analysis.kind == sql::Kind::change;
    std::string_view obstacle = connection_obstacle(statement);
    if (!table)
      obstacle = "it is not a plain statement on one table";
    else if (obstacle.empty() && writes)
      obstacle = plan_write(on_table(statement, *table)).obstacle;
    else if (obstacle.empty() && !plan_read(on_table(statement, *table)))
      obstacle = "it is not a read of plain columns by primary key";
    report.rows.push_back(
        {"write_behind", !obstacle.empty() ? fmt::format("waits for the queue: {}", obstacle)
                         : writes          ? "queued, once the server has let the account run its shape"
                                           : "sees queued changes without waiting"});
  }

  std::vector<shortcut::Metric> metrics() const override {
    const QueueStatus status = background_.status();
    const QueueWorker::Counts& worker = background_.worker.counts();
    const auto real = [](auto count) { return static_cast<double>(count); };
    return {
        {"queue_depth", "Write-behind changes that the server has yet to get.", real(status.depth)},
        {"queue_age_seconds", "The age of the oldest of them.", status.age},
        {"queue_dead_letters", "Changes that the server refused, and nobody has retried or dropped.",
         real(status.dead)},
        {"queue_accepted_total", "Writes that this proxy answered from Redis.", real(accepted_.load())},
        {"queue_passed_total", "Statements that waited for the queue and went on.", real(passed_.load())},
        {"queue_errors_total", "Statements that got an error from write-behind.", real(errors_.load())},
        {"queue_applied_total", "Changes that this proxy's worker applied.", real(worker.applied.load())},
        {"queue_commits_total", "Batches that this proxy's worker committed.", real(worker.commits.load())},
        {"queue_failures_total", "Batches that it had to try again.", real(worker.failures.load())},
        {"queue_losses_total", "Times that it found Redis or the server to have lost data.",
         real(worker.losses.load())},
    };
  }

  io::Task<std::optional<QueueAdmin::Reply>> administer(std::span<const std::string> words) override {
    if (words.empty() || words.front() != "QUEUE") co_return std::nullopt;
    co_return co_await background_.admin.run(words.subspan(1));
  }

 private:
  const std::vector<sql::TableName>& tables() const { return background_.queue.settings().tables; }

  /// Whether it checks a foreign key against the table, which locks the row that it finds.
  bool checks_against(const sql::Analysis& analysis, const sql::TableName& parent) const {
    if (analysis.writes.tables.empty()) return false;
    const ListedTablesPtr listed = background_.tables(background_.catalogs.current().catalog);
    for (const ListedTablePtr& table : listed->tables)
      for (const sql::TableName& child : table->children)
        if (has_table(analysis.writes.tables, child) && table->id == table_id(parent)) return true;
    return false;
  }

  /// Null but for a change or a select with no view, trigger or subquery that leads to another table.
  ListedTablePtr table_of(const OfferedStatement& statement) const {
    const sql::Analysis& analysis = statement.analysis;
    const bool is_plain =
        analysis.kind == sql::Kind::change || (analysis.kind == sql::Kind::select && analysis.writes.empty());
    if (!is_plain || analysis.wrapped || !statement.catalog || !analysis.tree || analysis.named.size() != 1 ||
        analysis.writes.everything || analysis.has(sql::opaque))
      return nullptr;
    return background_.tables(statement.catalog)->find(analysis.named.front());
  }

  std::vector<Claim> claims_of(const OfferedStatement& statement) const {
    const sql::Analysis& analysis = statement.analysis;
    const bool locks = keeps_locks(statement);
    std::vector<Claim> claims;
    for (const sql::TableName& table : tables()) {
      const bool reads = may_read(analysis, table);
      if (may_change(analysis, table) || (locks && (reads || checks_against(analysis, table))))
        claims.push_back({table_id(table), std::string(any_row)});
      else if (reads)
        claims.push_back({table_id(table)});
    }
    return claims;
  }

  Answer refuse(wire::Error error) {
    ++errors_;
    return error;
  }

  io::Task<Answer> write(const OfferedStatement& statement, Channel& channel, ListedTablePtr table,
                         WaitLimit limit) {
    const WritePlan plan = plan_write(on_table(statement, *table));
    const bool is_queueable = plan.obstacle.empty() && background_.is_fit();
    const auto permit = shortcut::Permit::take(statement, ledger_);
    const std::string shape = is_queueable ? statement.context + statement.request.scan.shape : "";
    const Permission permission = permissions_.get(shape);
    const bool is_permitted =
        io::Clock::now() < permission.expires && permission.permit.has_same_privileges(statement, ledger_);
    if (is_queueable && is_permitted) {
      const bool counts_matched = (statement.capabilities & wire::capability::found_rows) != 0;
      Answer answer = co_await rows_.write(table, plan, counts_matched, limit);
      if (auto* error = std::get_if<wire::Error>(&answer)) co_return refuse(std::move(*error));
      if (!std::holds_alternative<shortcut::Pass>(answer)) {
        ++accepted_;
        co_return answer;
      }
    }

    std::vector<Claim> claims = claims_of(statement);
    const auto& written = statement.analysis.writes.tables;
    // A trigger or a cascade could come back to other rows of the table.
    if (written.size() == 1 || plan.obstacle.empty())
      for (Claim& claim : claims)
        if (claim.table == table->id) claim.scope = plan.scope;
    Answer answer = co_await pass(statement, channel, std::move(claims), limit);
    if (!is_queueable || is_permitted || !std::holds_alternative<shortcut::Pass>(answer)) co_return answer;
    const Channel::Relayed relayed = co_await channel.relay();
    if (relayed.outcome.error == 0)
      permissions_.update(shape, [&](Permission& known) {
        known = {permit, io::Clock::now() + permission_lifetime};
      });
    co_return shortcut::Done{};
  }

  /// Nothing if the read must wait for all of its table's changes.
  io::Task<std::optional<Answer>> read(const OfferedStatement& statement, Channel& channel,
                                       ListedTablePtr table, WaitLimit limit) {
    const auto key = plan_read(on_table(statement, *table));
    if (!key) co_return std::nullopt;
    RowHashes::Peeked peeked = co_await rows_.peek(*table, *key);
    if (!peeked.error && !peeked.hash)
      peeked.error = co_await background_.queue.await(peeked.unapplied, limit);
    if (peeked.error) co_return refuse(std::move(*peeked.error));
    if (!peeked.hash) co_return co_await after_waiting(statement, channel, peeked.visible);

    // The server's own answer also shows that the account may read these columns.
    const auto same_read = channel.plan(std::string(statement.request.text), statement.request.parameters);
    if (!same_read) co_return std::nullopt;
    const cache::EntryPtr entry = co_await channel.fetch(*same_read);
    if (!entry) co_return std::nullopt;
    auto made = overlay(*table, *peeked.hash, entry->result,
                        repertoire_of(statement.settings->character_set_results));
    if (!made) co_return std::nullopt;
    if (made->mixed) {
      const RowHashes::Peeked again = co_await rows_.peek(*table, *key);
      if (again.ticket != peeked.ticket) co_return std::nullopt;
    }
    co_return shortcut::Rows{std::make_shared<const wire::ResultSet>(std::move(made->result)),
                             entry->diagnostics};
  }

  io::Task<Answer> pass(const OfferedStatement& statement, Channel& channel, std::vector<Claim> claims,
                        WaitLimit limit) {
    TransactionStarts& starts = background_.starts;
    if (claims.empty()) {
      if (may_start_transaction(statement.analysis))
        co_await starts.before_start(statement.connection, takes_snapshot(statement));
      co_return shortcut::Pass{};
    }
    const auto ahead = starts.went_ahead(statement.connection);
    const bool catches_up = ahead && !ahead->may_have_snapshot();
    if (catches_up)
      for (const sql::TableName& table : tables()) claims.push_back({table_id(table)});
    Fences::Passage passage =
        co_await background_.fences.pass(statement.connection, std::move(claims), limit);
    if (passage.error) co_return refuse(std::move(*passage.error));
    if (catches_up)
      starts.forget(statement.connection);
    else if (ahead && passage.position > ahead->applied && reads_snapshot(statement))
      co_return refuse(
          {.code = 1205,  // ER_LOCK_WAIT_TIMEOUT, which applications know to retry.
           .message = "Rowstash: the transaction began while the write-behind queue was stalled, and its "
                      "snapshot may lack queued changes; try restarting transaction"});
    ++passed_;
    co_return co_await after_waiting(statement, channel, passage.position);
  }

  /// The worker may be another proxy's, so the cache here may not yet know of the commit of `position`.
  io::Task<Answer> after_waiting(const OfferedStatement& statement, Channel& channel,
                                 QueuePosition position) {
    const sql::Analysis& analysis = statement.analysis;
    if (analysis.kind != sql::Kind::select || analysis.has(sql::locks_rows) ||
        position <= static_cast<QueuePosition>(known_to_cache_.value()))
      co_return shortcut::Pass{};
    const QueuePosition applied = background_.queue.applied();
    const bool synced = co_await log_.sync();
    if (synced) {
      known_to_cache_.raise(applied);
      co_return shortcut::Pass{};
    }
    co_await channel.relay();
    co_return shortcut::Done{};
  }

  const cache::Ledger& ledger_;
  changes::ChangeLog& log_;
  Background background_;
  RowHashes rows_{background_.queue, background_.loader};
  cache::Recent<Permission> permissions_{max_permissions};
  io::Gate known_to_cache_;
  std::atomic<std::uint64_t> accepted_ = 0, passed_ = 0, errors_ = 0;
};

}  // namespace

std::unique_ptr<shortcut::Shortcut> open(const policy::Config& config, const cache::Ledger& ledger,
                                         mysql::CatalogKeeper& catalog, changes::ChangeLog& log) {
  if (!config.write_behind) return nullptr;
  try {
    return std::make_unique<WriteBehindShortcut>(config, ledger, catalog, log);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("write-behind cannot start: {}", error.what()));
  }
}

std::vector<std::string> check(const policy::Config& config) {
  Queue queue(config, "check");
  mysql::FollowedServer server(config.mysql, config.tls);
  return preflight(server, queue, mysql::load_catalog(*server.connect()), io::Clock::now());
}

}  // namespace rowstash::write_behind
