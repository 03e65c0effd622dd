#include "write_behind/row_loader.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "write_behind/scripts.hpp"

namespace rowstash::write_behind {
namespace {

/// One item for each field, with those that are not `wanted` as NULL.
std::string select_list(const ListedTable& table, const std::function<bool(std::size_t)>& wanted) {
  std::vector<std::string> items(table.fields.size(), "NULL");
  for (std::size_t i = 0; i < items.size(); ++i)
    if (wanted(i))
      items[i] = fmt::format("LEFT(CAST({} AS CHAR), {})", sql::quote_name(table.fields[i].name),
                             max_value_size + 1);
  return fmt::format("SELECT {} FROM {}", fmt::join(items, ", "), sql::quote_name(table.name));
}

std::optional<RowKey> key_in(const ListedTable& table, const mysql::Row& row) {
  std::vector<sql::Value> values;
  for (const std::size_t index : table.key)
    values.push_back(sql::Value::of_cell(row[index], table.fields[index].type, false));
  return table.make_key(values, Repertoire::unicode);
}

void add_row(ScriptArguments& words, const ListedTable& table, const mysql::Row& row) {
  std::vector<std::pair<std::string_view, Stored>> known;
  for (std::size_t i = 0; i < table.fields.size(); ++i) {
    const Field& field = table.fields[i];
    const auto& cell = row[i];
    const auto value = cell ? field.store(*cell) : Stored(stored_null);
    if (value && field.is_held) known.emplace_back(field.name, *value);
  }
  words.count(known.size());
  for (const auto& field : known) words.add(field.first).add(field.second);
}

}  // namespace

io::Task<std::optional<mysql::Result>> RowLoader::ask(std::function<mysql::Result()> work) {
  const std::function<std::optional<mysql::Result>()> guarded = [this, work = std::move(work)] {
    try {
      server_.open();
      return std::optional(work());
    } catch (const mysql::QueryError& error) {
      spdlog::debug("write-behind could not read from the server: {}", error.what());
      if (error.lost()) server_.close();
      return std::optional<mysql::Result>();
    }
  };
  co_return co_await io::ask_loop(thread_, guarded);
}

io::Task<std::optional<std::size_t>> RowLoader::load(ListedTablePtr table, std::vector<RowToLoad> rows) {
  std::map<std::string, std::string> tickets;
  for (const RowToLoad& row : rows) tickets.emplace(row.key.id, row.ticket);
  const std::function<mysql::Result()> work = [this, table, rows = std::move(rows)] {
    std::vector<std::string> conditions;
    conditions.reserve(rows.size());
    for (const RowToLoad& row : rows) conditions.push_back(server_.key_condition(row.key.terms));
    const auto is_held = [&](std::size_t i) { return table->fields[i].is_held; };
    // A plain read would miss a write that is not yet committed, such as that of a proxy which has just died.
    return server_.query(fmt::format("{} WHERE {} {}", select_list(*table, is_held),
                                     fmt::join(conditions, " OR "), server_.sharing_lock()));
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
    return server_.query(
        fmt::format("SELECT GREATEST(COALESCE(MAX(AUTO_INCREMENT), 1) - 1, "
                    "(SELECT GREATEST(COALESCE(MAX({}), 0), 0) FROM {})), @@auto_increment_increment "
                    "FROM information_schema.TABLES WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {}",
                    sql::quote_name(table->fields[table->key.front()].name), sql::quote_name(table->name),
                    server_.quote(table->name.schema), server_.quote(table->name.name)));
  };
  const auto result = co_await ask(work);
  if (!result || integer_in(result->rows.at(0).at(1)) != 1) co_return false;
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
