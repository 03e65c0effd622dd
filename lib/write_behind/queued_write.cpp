#include "write_behind/queued_write.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <map>

#include "sql/text.hpp"
#include "sql/value.hpp"

namespace rowstash::write_behind {
namespace {

constexpr std::array<std::string_view, 5> term_names = {"key", "textkey", "set", "null", "add"};

bool read_term(std::string_view name, const std::string& value, QueuedWrite& change) {
  const std::size_t colon = name.find(':');
  const auto* found = std::find(term_names.begin(), term_names.end(), name.substr(0, colon));
  if (colon == std::string_view::npos || found == term_names.end()) return false;
  const auto kind = static_cast<Term::Kind>(found - term_names.begin());
  change.terms.push_back({kind, std::string(name.substr(colon + 1)), value});
  if (kind != Term::Kind::add && kind != Term::Kind::key) return true;
  return sql::Value::parse_number(value).is_exact_number() && !(kind == Term::Kind::add && change.inserts);
}

Term* term_for(QueuedWrite& change, const std::string& column) {
  const auto found = std::find_if(change.terms.begin(), change.terms.end(),
                                  [&](const Term& term) { return term.column == column; });
  return found != change.terms.end() ? &*found : nullptr;
}

/// Gives false, with nothing changed, if the two cannot be one.
bool absorb(QueuedWrite& into, const QueuedWrite& later) {
  std::vector<std::pair<Term*, sql::Value>> sums;
  for (const Term& term : later.terms) {
    Term* earlier = term.kind == Term::Kind::add ? term_for(into, term.column) : nullptr;
    if (earlier == nullptr || earlier->kind == Term::Kind::null) continue;
    const sql::Value base = sql::Value::parse_number(earlier->value),
                     more = sql::Value::parse_number(term.value);
    const auto a = base.units(base.scale), b = more.units(base.scale);
    if (!a || !b || base.scale != more.scale) return false;
    sums.emplace_back(earlier, sql::Value::of_units(*a + *b, base.scale));
  }
  for (const auto& sum : sums) sum.first->value = sum.second.text;
  for (const Term& term : later.terms) {
    Term* earlier = term_for(into, term.column);
    if (earlier == nullptr)
      into.terms.push_back(term);
    else if (term.kind != Term::Kind::add)
      *earlier = term;
  }
  return true;
}

}  // namespace

std::vector<std::string> QueuedWrite::fields() const {
  std::vector<std::string> all;
  all.reserve(6 + 2 * terms.size());
  all.insert(all.end(), {"op", inserts ? "insert" : "update", "schema", table.schema, "table", table.name});
  for (const Term& term : terms) {
    all.push_back(std::string(term_names[static_cast<std::size_t>(term.kind)]) + ':' + term.column);
    all.push_back(term.value);
  }
  return all;
}

std::optional<QueuedWrite> QueuedWrite::from_fields(QueuePosition position,
                                                    std::span<const std::string> fields) {
  if (fields.size() < 6 || fields.size() % 2 != 0 || fields[0] != "op" || fields[2] != "schema" ||
      fields[4] != "table" || (fields[1] != "insert" && fields[1] != "update"))
    return std::nullopt;
  QueuedWrite change{.inserts = fields[1] == "insert", .table = {fields[3], fields[5]}, .position = position};
  change.terms.reserve(fields.size() / 2 - 3);
  for (std::size_t i = 6; i < fields.size(); i += 2) {
    const std::string& value = fields[i + 1];
    if (fields[i] == "row")
      change.row = value;
    else if (fields[i] == "born")
      std::from_chars(value.data(), value.data() + value.size(), change.born);
    else if (!read_term(fields[i], value, change))
      return std::nullopt;
  }
  const auto keys = std::count_if(change.terms.begin(), change.terms.end(), std::mem_fn(&Term::is_key));
  if (keys == 0 || change.row.empty() || (!change.inserts && keys == std::ssize(change.terms)))
    return std::nullopt;
  return change;
}

std::string QueuedWrite::describe() const {
  std::vector<std::string> keys, values;
  for (const Term& term : terms) {
    const bool is_null = term.kind == Term::Kind::null;
    (term.is_key() ? keys : values)
        .push_back(fmt::format("{} {} {}", term.column, term.kind == Term::Kind::add ? "+=" : "=",
                               is_null ? "NULL" : term.value));
  }
  return fmt::format("{} {}.{} ({}): {}", inserts ? "insert" : "update", table.schema, table.name,
                     fmt::join(keys, ", "), fmt::join(values, ", "));
}

std::string pack_fields(std::span<const std::string> fields) {
  std::string packed;
  for (const std::string& field : fields) packed += fmt::format("{}:{},", field.size(), field);
  return packed;
}

std::vector<std::string> unpack_fields(std::string_view packed) {
  std::vector<std::string> fields;
  for (wire::Reader in(packed); !in.empty();) {
    const std::string_view digits = in.bytes(in.rest().find(':'));
    std::size_t size = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), size);
    in.bytes(1);
    fields.emplace_back(in.bytes(size));
    if (in.bytes(1) != ",") return {};
  }
  return fields;
}

std::vector<QueuedWrite> merge(std::span<const QueuedWrite> changes) {
  std::vector<QueuedWrite> merged;
  std::map<std::string_view, std::size_t> open_updates;
  for (const QueuedWrite& change : changes) {
    const auto open = open_updates.find(change.row);
    if (open != open_updates.end()) {
      QueuedWrite& earlier = merged[open->second];
      if (!change.inserts && earlier.table == change.table && absorb(earlier, change)) continue;
      open_updates.erase(open);
    }
    if (!change.inserts) open_updates[change.row] = merged.size();
    merged.push_back(change);
  }
  return merged;
}

std::string table_id(const sql::TableName& table) {
  return sql::lower(table.schema + '.' + table.name);
}

}  // namespace rowstash::write_behind
