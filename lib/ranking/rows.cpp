#include "ranking/rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "mysql/connection.hpp"

namespace rowstash::ranking {
namespace {

/// Within the number of values that a read's tags can name.
constexpr std::size_t rows_per_read = 100;

/// Gives false if the cell must come from the server.
bool known_cell(const Match& match, const Member& member, std::size_t index, const wire::Column& column,
                bool binary, std::optional<std::string>& cell) {
  const Definition& definition = match.definition;
  const auto& key = definition.table->primary_key;
  const auto part = std::find(key.begin(), key.end(), index);
  cell.reset();
  if (part != key.end() && !definition.text_key) {
    cell = integer_cell(key_part(member.name, static_cast<std::size_t>(part - key.begin())), column, binary);
  } else if (index == definition.score) {
    if (member.score == null_score) return true;
    cell = score_cell(member.score, definition.score_type, column, binary);
  } else if (index == definition.group) {
    if (const auto value = Constant{.text = match.lookup.group.name}.integer())
      cell = integer_cell(*value, column, binary);
  }
  return cell.has_value();
}

/// A member of the page, and the cached read of its row.
struct PageRow {
  const Member* member = nullptr;
  shortcut::Read read;
  cache::EntryPtr entry;
};

/// A read of these rows, in the order of their keys. A text key is read alone.
std::string read_by_key(const Match& match, std::span<PageRow* const> rows) {
  const sql::Table& table = *match.definition.table;
  std::vector<std::string> where, order;
  for (std::size_t i = 0; i < table.primary_key.size(); ++i) {
    std::vector<std::string> values;
    for (const PageRow* row : rows) {
      const std::string& name = row->member->name;
      values.push_back(match.definition.text_key ? fmt::format("'{}'", name)
                                                 : fmt::to_string(key_part(name, i)));
    }
    values.erase(std::unique(values.begin(), values.end()), values.end());
    const std::string column = mysql::quote_name(table.columns[table.primary_key[i]].name);
    where.push_back(values.size() == 1 ? fmt::format("{} = {}", column, values[0])
                                       : fmt::format("{} IN ({})", column, fmt::join(values, ", ")));
    order.push_back(fmt::format("{}.{}", match.query.qualifier, column));
  }
  std::string text = fmt::format("SELECT {} FROM {} WHERE {}", match.query.select_text, match.query.from_text,
                                 fmt::join(where, " AND "));
  if (rows.size() > 1) text += fmt::format(" ORDER BY {} LIMIT {}", fmt::join(order, ", "), rows.size());
  return text;
}

/// How many of the first rows one read can name: those whose keys differ only in the last column.
std::size_t readable_together(const Definition& definition, std::span<PageRow* const> rows) {
  const std::string& first = rows[0]->member->name;
  const std::string_view shared = std::string_view(first).substr(0, first.rfind(':') + 1);
  std::size_t count = 1;
  while (!definition.text_key && count < std::min(rows.size(), rows_per_read) &&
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
    cache::Entry entry{row.read.key, {}, all->stamp, row.read.tags, all->created, all->expires, all->arrived};
    entry.result = all->result.without_rows();
    entry.result.add_row(payload);
    row.entry = std::make_shared<const cache::Entry>(std::move(entry));
    if (memory.enabled()) memory.insert(cache::hash_key(row.read.key), row.entry);
  });
  co_return true;
}

/// A row may be newer than what this proxy has read of the log, and so may the sets.
io::Task<bool> unchanged_since(cache::Stamp when, std::span<const PageRow> rows, const Sources& sources) {
  const cache::Time synced = sources.ledger.synced();
  const auto is_newer = [&](const PageRow& row) { return row.entry->arrived >= synced; };
  if (when.position > sources.log.rows()->read_so_far().position ||
      std::any_of(rows.begin(), rows.end(), is_newer)) {
    const bool caught_up = co_await sources.log.sync();
    if (!caught_up) co_return false;
  }
  co_return std::all_of(rows.begin(), rows.end(), [&](const PageRow& row) {
    return sources.ledger.fresh(when, row.read.tags) && sources.ledger.fresh(row.entry->stamp, row.read.tags);
  });
}

}  // namespace

bool add_known_rows(const Match& match, const Found& found, wire::ResultSet& result) {
  const std::vector<wire::Column> columns = result.columns();
  std::vector<std::optional<std::string>> texts(columns.size());
  const auto encoded = [&] {
    const std::vector<wire::Cell> cells(texts.begin(), texts.end());
    return wire::encode_row(cells, columns, result.binary);
  };
  if (match.query.count_plus) {
    if (columns.size() != 1) return false;
    texts[0] = integer_cell(found.count + *match.query.count_plus, columns[0], result.binary);
    if (texts[0]) result.add_row(encoded());
    return texts[0].has_value();
  }

  if (columns.size() != match.query.columns.size()) return false;
  std::vector<std::string> rows;
  for (const Member& member : found.page) {
    for (std::size_t i = 0; i < columns.size(); ++i)
      if (!known_cell(match, member, match.query.columns[i], columns[i], result.binary, texts[i]))
        return false;
    rows.push_back(encoded());
  }
  for (const std::string& row : rows) result.add_row(row);
  return true;
}

io::Task<bool> add_fetched_rows(const Match& match, const Found& found, cache::Stamp when,
                                const Sources& sources, shortcut::Channel& channel, wire::ResultSet& result) {
  std::vector<PageRow> rows(found.page.size());
  std::vector<PageRow*> missing;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    PageRow* const row = &rows[i];
    row->member = &found.page[i];
    if (match.definition.text_key && !is_plain_text(row->member->name)) co_return false;
    auto read = channel.plan(read_by_key(match, {&row, 1}), {});
    if (!read) co_return false;
    row->read = std::move(*read);
    row->entry = channel.in_memory(row->read);
    bool fit = row->entry && row->entry->result.row_count == 1;
    if (fit) fit = co_await channel.may_serve(row->read, *row->entry);
    if (!fit) missing.push_back(row);
  }

  std::sort(missing.begin(), missing.end(),
            [](const PageRow* a, const PageRow* b) { return a->member->name < b->member->name; });
  for (std::span<PageRow* const> rest = missing; !rest.empty();) {
    const std::size_t count = readable_together(match.definition, rest);
    const bool fetched = co_await fetch_together(match, rest.first(count), sources.memory, channel);
    if (!fetched) co_return false;
    rest = rest.subspan(count);
  }
  const bool unchanged = co_await unchanged_since(when, rows, sources);
  if (!unchanged) co_return false;

  for (const PageRow& row : rows) {
    if (row.entry->result.column_count != result.column_count) co_return false;
    result.add_row(std::string_view(row.entry->result.rows).substr(wire::header_size));
  }
  co_return true;
}

}  // namespace rowstash::ranking
