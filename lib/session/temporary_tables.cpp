#include "session/temporary_tables.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "sql/quote.hpp"

namespace rowstash::session {
namespace {

sql::TableName folded(const sql::TableName& table) {
  return {boost::to_lower_copy(table.schema), boost::to_lower_copy(table.name)};
}

}  // namespace

bool TemporaryTables::may_hide(const sql::Analysis& statement) const {
  return !none() && std::ranges::any_of(statement.named, [&](const auto& table) { return may_hide(table); });
}

bool TemporaryTables::has(const sql::TableName& table) const {
  return !hidden_.empty() && hidden_.contains(folded(table));
}

const sql::TableName* TemporaryTables::in_doubt(const sql::Analysis& statement) const {
  if (!unsure_) return nullptr;
  for (const auto& table : statement.named)
    if (!real_.contains(table) && !has(table)) return &table;
  return nullptr;
}

std::string TemporaryTables::question(const sql::TableName& table) {
  return "SHOW CREATE TABLE " + sql::quote_name(table);
}

void TemporaryTables::on_answer(const sql::TableName& table, bool is_real) {
  if (real_.size() >= max_names || hidden_.size() >= max_names) doubt_all();
  if (is_real)
    real_.insert(table);
  else
    hidden_.insert(folded(table));
}

void TemporaryTables::after(const sql::Analysis& statement, bool succeeded) {
  if (succeeded) {
    for (const auto& table : statement.temporary_dropped) {
      // Another table may differ from it only by case.
      if (hidden_.erase(folded(table)) != 0) unsure_ = unsure_ || folded(table) != table;
    }
  }
  for (const auto& table : statement.temporary_created) {
    real_.clear();
    unsure_ = unsure_ || folded(table) != table;
    on_answer(table, false);
  }
  may_merge_ = may_merge_ || statement.has(sql::merges_tables);
  // Any DDL may have renamed or dropped one.
  if (statement.has(sql::hides_tables) || (statement.writes.defines() && !none())) doubt_all();
}

void TemporaryTables::doubt_all() {
  unsure_ = true;
  hidden_.clear();
  real_.clear();
}

}  // namespace rowstash::session
