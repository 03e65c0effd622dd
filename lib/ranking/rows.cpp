#include "ranking/rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sql/quote.hpp"

namespace rowstash::ranking {
namespace {

/// Within the number of values that a read's tags can name.
constexpr std::size_t rows_per_read = 100;

/// Unknown if it must come from the server.
sql::Value known_value(const Match& match, const Member& member, std::size_t index) {
  const RankedTable& ranked = match.ranked;
  const auto& key = ranked.table->primary_key;
  const auto part = std::find(key.begin(), key.end(), index);
  if (part != key.end() && !ranked.text_key)
    return sql::Value::of_integer(key_part(member.name, static_cast<std::size_t>(part - key.begin())));
  if (index == ranked.score)
    return member.score == null_score ? sql::Value{sql::Value::Kind::null}
                                      : value_of(member.score, ranked.score_type());
  return index == ranked.group ? sql::Value::parse_number(match.query.group.name) : sql::Value{};
}

/// A member of the page, and the cached read of its row.
struct PageRow {
  const Member* member = nullptr;
  shortcut::Read read;
  cache::EntryPtr entry;
};

/// A read of these rows, in the order of their keys. A text key is read alone.
std::string read_by_key(const Match& match, std::span<PageRow* const> rows) {
  const sql::Table& table = *match.ranked.table;
  std::vector<std::string> where, order;
  for (std::size_t i = 0; i < table.primary_key.size(); ++i) {
    std::vector<std::string> values;
    for (const PageRow* row : rows) {
      const std::string& name = row->member->name;
      values.push_back(match.ranked.text_key ? fmt::format("'{}'", name) : fmt::to_string(key_part(name, i)));
    }
    values.erase(std::unique(values.begin(), values.end()), values.end());
    const std::string column = sql::quote_name(table.columns[table.primary_key[i]].name);
    where.push_back(values.size() == 1 ? fmt::format("{} = {}", column, values[0])
                                       : fmt::format("{} IN ({})", column, fmt::join(values, ", ")));
    order.push_back(fmt::format("{}.{}", match.qualifier, column));
  }
  std::string text = fmt::format("SELECT {} FROM {} WHERE {}", match.select_text, match.from_text,
                                 fmt::join(where, " AND "));
  if (rows.size() > 1) text += fmt::format(" ORDER BY {} LIMIT {}", fmt::join(order, ", "), rows.size());
  return text;
}

/// How many of the first rows one read can name: those whose keys differ only in the last column.
std::size_t readable_together(const RankedTable& ranked, std::span<PageRow* const> rows) {
  const std::string& first = rows[0]->member->name;
  const std::string_view shared = std::string_view(first).substr(0, first.rfind(':') + 1);
  std::size_t count = 1;
  while (!ranked.text_key && count < std::min(rows.size(), rows_per_read) &&
         rows[count]->member->name.starts_with(shared))
    ++count;
  return count;
}

/// Reads the rows at once, and caches each by itself, so that a write to one leaves the others.
io::Task<bool> fetch_together(const Match& match, std::span<PageRow* const> rows, cache::MemoryTier& memory,
                              shortcut::Channel& channel) {
  const auto read = channel.plan(read_by_key(match, rows), {});
  if (!read) co_return false;
  const cache::EntryPtr all = co_await channel.fetch(*read);
  if (!all || all->result.row_count != rows.size() || all->result.warnings != 0) co_return false;
  if (rows.size() == 1) {
    rows[0]->entry = all;
    co_return true;
  }
  auto next = rows.begin();
  wire::for_each_payload(all->result.rows, [&](std::string_view payload) {
    PageRow& row = **next++;
    wire::ResultSet alone = all->result.without_rows();
    alone.add_row(payload);
    row.entry = cache::derive(*all, row.read.key, row.read.tags, std::move(alone));
    if (memory.enabled()) memory.insert(cache::hash_key(row.read.key), row.entry);
  });
  co_return true;
}

/// A row may be newer than what this proxy has read of the log, and so may the sets.
io::Task<bool> unchanged_since(cache::Stamp when, std::span<const PageRow> rows, const Inputs& inputs) {
  const cache::Time synced = inputs.ledger.synced();
  const auto is_newer = [&](const PageRow& row) { return row.entry->arrived >= synced; };
  if (when.position > inputs.log.rows()->read_so_far().position ||
      std::any_of(rows.begin(), rows.end(), is_newer)) {
    const bool caught_up = co_await inputs.log.sync();
    if (!caught_up) co_return false;
  }
  co_return std::all_of(rows.begin(), rows.end(), [&](const PageRow& row) {
    return inputs.ledger.fresh(when, row.read.tags) &&
           inputs.ledger.fresh(row.entry->checked_stamp(), row.read.tags);
  });
}

}  // namespace

bool add_known_rows(const Match& match, const Found& found, wire::ResultSet& result) {
  const std::vector<wire::ResultColumn> columns = result.columns();
  if (columns.size() != (match.query.page ? match.columns.size() : 1)) return false;
  std::vector<sql::ColumnType> types;
  std::ranges::transform(columns, std::back_inserter(types), &sql::ColumnType::of);
  std::vector<std::optional<std::string>> cells(columns.size());
  std::vector<std::string> rows;
  for (std::size_t row = 0; row < (match.query.page ? found.page.size() : 1); ++row) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const sql::Value value = match.query.page ? known_value(match, found.page[row], match.columns[i])
                                                : sql::Value::of_integer(found.count + match.count_plus);
      cells[i] = value.to_cell(types[i], result.binary);
      if (!cells[i] && !value.is_null()) return false;
    }
    rows.push_back(
        wire::encode_row(std::vector<wire::Cell>(cells.begin(), cells.end()), columns, result.binary));
  }
  for (const std::string& row : rows) result.add_row(row);
  return true;
}

io::Task<bool> add_fetched_rows(const Match& match, const Found& found, cache::Stamp when,
                                const Inputs& inputs, shortcut::Channel& channel, wire::ResultSet& result) {
  std::vector<PageRow> rows(found.page.size());
  std::vector<PageRow*> missing;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    PageRow* const row = &rows[i];
    row->member = &found.page[i];
    if (match.ranked.text_key && !is_plain_text(row->member->name)) co_return false;
    auto read = channel.plan(read_by_key(match, {&row, 1}), {});
    if (!read) co_return false;
    row->read = std::move(*read);
    row->entry = channel.in_memory(row->read);
    bool fit = row->entry && row->entry->result.row_count == 1;
    if (fit) fit = co_await channel.may_serve(row->read, row->entry);
    if (!fit) missing.push_back(row);
  }

  std::sort(missing.begin(), missing.end(),
            [](const PageRow* a, const PageRow* b) { return a->member->name < b->member->name; });
  for (std::span<PageRow* const> rest = missing; !rest.empty();) {
    const std::size_t count = readable_together(match.ranked, rest);
    const bool fetched = co_await fetch_together(match, rest.first(count), inputs.memory, channel);
    if (!fetched) co_return false;
    rest = rest.subspan(count);
  }
  const bool unchanged = co_await unchanged_since(when, rows, inputs);
  if (!unchanged) co_return false;

  for (const PageRow& row : rows) {
    if (row.entry->result.column_count != result.column_count) co_return false;
    result.add_row(std::string_view(row.entry->result.rows).substr(wire::header_size));
  }
  co_return true;
}

}  // namespace rowstash::ranking
