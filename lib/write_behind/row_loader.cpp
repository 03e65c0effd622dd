#include "write_behind/row_loader.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "write_behind/scripts.hpp"

namespace rowstash::write_behind {
namespace {

/// A plain read would miss a write that is not yet committed, such as that of a proxy which has just died.
std::string_view sharing_lock(sql::Flavor flavor) {
  return flavor == sql::Flavor::mysql ? "FOR SHARE NOWAIT" : "LOCK IN SHARE MODE NOWAIT";
}

/// One item for each field, with those that are not `wanted` as NULL.
std::string select_list(const ListedTable& table, const std::function<bool(std::size_t)>& wanted) {
  std::vector<std::string> items(table.fields.size(), "NULL");
  for (std::size_t i = 0; i < items.size(); ++i)
    if (wanted(i))
      items[i] = fmt::format("LEFT(CAST({} AS CHAR), {})", mysql::quote_name(table.fields[i].name),
                             max_value_size + 1);
  return fmt::format("SELECT {} FROM {}", fmt::join(items, ", "), mysql::quote_name(table.name));
}

std::optional<RowKey> key_in(const ListedTable& table, const mysql::Row& row) {
  std::vector<Literal> values;
  for (const std::size_t index : table.key) {
    const bool is_text = table.fields[index].kind == Field::Kind::text;
    values.push_back({is_text ? Literal::Kind::string : Literal::Kind::number, row[index].value_or("")});
  }
  return table.make_key(values, Repertoire::unicode);
}

void add_row(ScriptArguments& words, const ListedTable& table, const mysql::Row& row) {
  std::vector<std::pair<std::string_view, Stored>> known;
  for (std::size_t i = 0; i < table.fields.size(); ++i) {
    const Field& field = table.fields[i];
    const auto& cell = row[i];
    const auto value = cell ? field.store(*cell) : Stored(stored_null);
    if (value && field.kind != Field::Kind::other) known.emplace_back(field.name, *value);
  }
  words.count(known.size());
  for (const auto& field : known) words.add(field.first).add(field.second);
}

bool is_current(const ListedTablesPtr& definitions, std::uint64_t catalog_version) {
  return definitions && definitions->catalog_version == catalog_version &&
         io::Clock::now() - definitions->loaded < std::chrono::minutes(1);
}

}  // namespace

ListedTablePtr ListedTables::find(const sql::TableName& table) const {
  const auto found = std::find_if(tables.begin(), tables.end(),
                                  [&](const ListedTablePtr& known) { return known->name == table; });
  return found != tables.end() ? *found : nullptr;
}

RowLoader::RowLoader(const policy::Config& config, mysql::CatalogKeeper& catalog, Queue& queue)
    : catalog_(catalog), queue_(queue), server_(config.mysql, config.tls) {
  server_.open();
  refresh();
}

ListedTablesPtr RowLoader::definitions() const {
  const std::lock_guard lock(mutex_);
  return definitions_;
}

ListedTablesPtr RowLoader::refresh() {
  ListedTables made{catalog_.version(), io::Clock::now()};
  if (auto known = definitions(); is_current(known, made.catalog_version)) return known;
  for (const sql::TableName& name : queue_.settings().tables)
    if (auto table = load_definition(server_, name)) made.tables.push_back(std::move(table));
  const std::lock_guard lock(mutex_);
  return definitions_ = std::make_shared<const ListedTables>(std::move(made));
}

io::Task<std::optional<mysql::Result>> RowLoader::ask(std::function<mysql::Result()> work) {
  const std::function<std::optional<mysql::Result>()> guarded = [this, work = std::move(work)] {
    try {
      server_.open();
      return std::optional(work());
    } catch (const mysql::Error& error) {
      spdlog::debug("write-behind could not read from the server: {}", error.what());
      if (error.lost()) server_.close();
      return std::optional<mysql::Result>();
    }
  };
  co_return co_await io::ask_loop(thread_, guarded);
}

io::Task<ListedTablesPtr> RowLoader::current_definitions() {
  if (auto known = definitions(); is_current(known, catalog_.version())) co_return known;
  const std::function<mysql::Result()> work = [this] {
    refresh();
    return mysql::Result{};
  };
  const auto refreshed = co_await ask(work);
  co_return refreshed ? definitions() : nullptr;
}

io::Task<std::optional<std::size_t>> RowLoader::load(ListedTablePtr table, std::vector<RowToLoad> rows) {
  std::map<std::string, std::string> tickets;
  std::vector<std::string> conditions;
  std::vector<mysql::Value> values;
  for (RowToLoad& row : rows) {
    conditions.push_back(key_condition(row.key.terms, values));
    tickets.emplace(std::move(row.key.id), std::move(row.ticket));
  }
  const std::function<mysql::Result()> work = [this, table, conditions, values] {
    const auto is_held = [&](std::size_t i) { return table->fields[i].kind != Field::Kind::other; };
    return server_.run(fmt::format("{} WHERE {} {}", select_list(*table, is_held),
                                   fmt::join(conditions, " OR "), sharing_lock(server_.flavor())),
                       values);
  };
  const auto result = co_await ask(work);
  if (!result) co_return std::nullopt;

  // A row that the server matched under another spelling of its key does not count.
  std::vector<std::pair<std::string, const mysql::Row*>> found;
  for (const mysql::Row& row : result->rows)
    if (const auto key = key_in(*table, row); key && tickets.contains(key->id))
      found.emplace_back(key->id, &row);
  if (found.empty()) co_return 0;
  ScriptArguments words = queue_.about(*table);
  words.count(found.size());
  for (const auto& row : found) add_row(words.add(row.first).add(tickets[row.first]), *table, *row.second);
  const ScriptReply step = co_await queue_.run(scripts::install, words);
  if (step.outcome != ScriptOutcome::done) co_return std::nullopt;
  co_return found.size();
}

io::Task<bool> RowLoader::seed(ListedTablePtr table, std::string round) {
  const std::function<mysql::Result()> work = [this, table] {
    return server_.run(fmt::format("SELECT GREATEST(COALESCE(MAX(AUTO_INCREMENT), 1) - 1, "
                                   "(SELECT GREATEST(COALESCE(MAX({}), 0), 0) FROM {})) "
                                   "FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?",
                                   mysql::quote_name(table->fields[table->key.front()].name),
                                   mysql::quote_name(table->name)),
                       {table->name.schema, table->name.name});
  };
  const auto result = co_await ask(work);
  if (!result) co_return false;
  ScriptArguments words = queue_.about(*table);
  words.add(round).count(wire::Integer{integer_in(result->rows.at(0).at(0))} + 1);
  const ScriptReply step = co_await queue_.run(scripts::seed, words);
  co_return step.outcome == ScriptOutcome::done;
}

io::Task<std::size_t> RowLoader::preload(ListedTablePtr table) {
  constexpr std::size_t chunk = 250;
  if (!table->update_obstacle.empty()) co_return 0;
  const std::function<mysql::Result()> work = [this, table] {
    const auto is_key = [&](std::size_t i) {
      return std::count(table->key.begin(), table->key.end(), i) != 0;
    };
    return server_.query(fmt::format("{} LIMIT {}", select_list(*table, is_key), max_preload));
  };
  const auto result = co_await ask(work);
  if (!result) co_return 0;
  std::vector<RowKey> keys;
  for (const mysql::Row& row : result->rows)
    if (auto key = key_in(*table, row)) keys.push_back(std::move(*key));

  std::size_t loaded = 0;
  for (std::size_t start = 0; start < keys.size(); start += chunk) {
    const auto some = std::span(keys).subspan(start, std::min(chunk, keys.size() - start));
    ScriptArguments words = queue_.about(*table);
    words.count(some.size());
    for (const RowKey& key : some) words.add(key.id);
    const ScriptReply step = co_await queue_.run(scripts::reserve, words);
    if (step.outcome != ScriptOutcome::done) break;
    std::vector<RowToLoad> rows;
    for (std::size_t i = 0; i < some.size(); ++i)
      if (const std::string& ticket = step.values.at(0).elements.at(i).text; !ticket.empty())
        rows.push_back({std::move(some[i]), ticket});
    if (rows.empty()) continue;
    const auto count = co_await load(table, std::move(rows));
    loaded += count.value_or(0);
  }
  co_return loaded;
}

}  // namespace rowstash::write_behind
