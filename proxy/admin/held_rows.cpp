#include "proxy/admin/held_rows.hpp"

#include <fmt/format.h>

#include "rows/held_rows.hpp"

namespace rowstash::proxy::admin {
namespace {

std::string state_of(const rows::TableRows* table, rows::Earnings::Refusal refusal) {
  using Refusal = rows::Earnings::Refusal;
  if (table != nullptr) return table->is_whole() ? "whole" : "by key";
  if (refusal == Refusal::no_room) return "not held: it does not fit into row_memory";
  if (refusal == Refusal::no_key) return "not held: it has no unique key that can be held";
  return refusal == Refusal::failed ? "not held: its last load failed" : "not held: it is not earned";
}

std::string columns_of(const rows::Layout& layout) {
  std::vector<std::string_view> names;
  names.reserve(layout.by_place.size());
  for (const std::size_t column : layout.by_place) names.emplace_back(layout.table().columns[column].name);
  return fmt::to_string(fmt::join(names, ", "));
}

std::size_t sets_of(const rows::TableRows& table) {
  return table.is_whole() ? 1 : table.sets().size();
}

}  // namespace

shortcut::Report rows_report(const rows::HeldRows* held) {
  shortcut::Report report{{"table", "held", "sets", "rows", "bytes", "loads", "reads", "columns"}};
  if (held == nullptr) return report;
  for (const auto& [name, record, refusal] : held->earnings.standings()) {
    const rows::Ref<const rows::TableRows> table = held->store.find(name);
    report.rows.push_back({name.schema + '.' + name.name, state_of(table.get(), refusal),
                           fmt::to_string(table ? sets_of(*table) : 0),
                           fmt::to_string(table ? table->size() : 0),
                           fmt::to_string(table ? table->bytes() : 0), fmt::to_string(record->loads.load()),
                           fmt::to_string(record->reads.load()), table ? columns_of(table->layout()) : ""});
  }
  return report;
}

std::vector<shortcut::Metric> rows_metrics(const rows::HeldRows* held) {
  std::size_t sets = 0, count = 0;
  for (const auto& table : held != nullptr ? held->store.all() : rows::Snapshot()) {
    sets += sets_of(*table);
    count += table->size();
  }
  return {{"held_sets", "Row sets that are held: whole tables, and the rows with one value of a key.",
           static_cast<double>(sets)},
          {"held_rows", "The rows in them.", static_cast<double>(count)},
          {"held_bytes", "Their size, which row_memory bounds.",
           held != nullptr ? static_cast<double>(held->store.bytes()) : 0},
          {"row_loads_total", "Loads of rows that came to an end.",
           held != nullptr ? static_cast<double>(held->earnings.loads()) : 0}};
}

}  // namespace rowstash::proxy::admin
