#include "rows/groups.hpp"

#include "rows/typing.hpp"
#include "sql/functions.hpp"
#include "sql/quotient.hpp"
#include "sql/text.hpp"

namespace rowstash::rows {
namespace {

/// The server may tell strings apart by no more than this, where it sorts to find the groups.
constexpr std::size_t bytes_told_apart = 60;
constexpr std::size_t most_groups = 1 << 16;

bool is_stored(const Plan& plan, const Term& term) {
  return term.value.op == sql::Expression::Op::column &&
         plan.slots[term.value.column].kind == Slot::Kind::column;
}

/// Adds bytes that are alike for equal values. False if they may also differ for equal ones.
bool put_key(std::string& key, const sql::Value& value, const sql::ColumnType& type) {
  if (value.kind == sql::Value::Kind::text) {
    const std::optional<std::string> bytes = sql::equality_key(value, type);
    const std::string_view start = std::string_view(bytes ? *bytes : value.text).substr(0, bytes_told_apart);
    wire::put_lenenc_string(key += 't', start.substr(0, start.find_last_not_of(' ') + 1));
    return bytes.has_value();
  }
  key += value.is_null() ? 'n' : 'v';
  // Values that only share a key are not the very same, which stops the computation. The server may tell the
  // members of an ENUM apart by their text, and shows an invalid one as empty.
  if (value.kind == sql::Value::Kind::choice)
    wire::put_lenenc_string(key, sql::lower(value.text));
  else if (value.kind == sql::Value::Kind::integer && &type != &decimal_type() &&
           type.kind != sql::ColumnType::Kind::decimal)
    wire::put_fixed(key, static_cast<std::uint64_t>(value.integer), 8);
  else if (value.is_number())
    wire::put_fixed(key, std::bit_cast<std::uint64_t>(value.to_double() + 0.0), 8);
  else
    wire::put_fixed(key, static_cast<std::uint64_t>(value.integer), 8);
  return true;
}

}  // namespace

std::size_t Partition::number_of(std::span<const sql::Value> values,
                                 std::span<const sql::ColumnType* const> types) {
  key_.clear();
  bool is_sure = true;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const sql::Value& value = values[i];
    if (value.kind == sql::Value::Kind::opaque || value.kind == sql::Value::Kind::quotient ||
        (value.kind == sql::Value::Kind::text && !workspace_.read.conventions().sorts_whole))
      workspace_.stop(Obstacle::value);
    is_sure = put_key(key_, value, *types[i]) && is_sure;
  }
  workspace_.spend(2 + values.size());
  const auto [place, is_new] = numbers_.try_emplace(key_, count_);
  if (!is_new) {
    if (!std::ranges::equal(values, std::span(values_).subspan(place->second * values.size(), values.size())))
      workspace_.stop(Obstacle::value);
    return place->second;
  }
  if (!is_sure) doubtful_.push_back(count_);
  if (count_ == most_groups) workspace_.stop(Obstacle::cost);
  values_.insert(values_.end(), values.begin(), values.end());
  return count_++;
}

// Two whose other values differ need no closer look.
void Partition::check_apart(std::span<const sql::ColumnType* const> types) {
  if (doubtful_.empty()) return;
  const std::size_t width = types.size();
  const auto all_but_text = [&](std::size_t number) {
    std::string key;
    for (std::size_t i = 0; i < width; ++i)
      if (types[i]->kind != sql::ColumnType::Kind::text) put_key(key, values_[number * width + i], *types[i]);
    return key;
  };
  std::unordered_map<std::string, std::vector<std::size_t>> alike;
  for (std::size_t number = 0; number < count_ && workspace_.spend(2 + width); ++number)
    alike[all_but_text(number)].push_back(number);
  for (const std::size_t one : doubtful_) {
    for (const std::size_t other : alike[all_but_text(one)]) {
      if (!workspace_.spend(width)) return;
      bool differ = one == other;
      for (std::size_t i = 0; i < width && !differ; ++i) {
        const sql::Order order = sql::order_of_keys(values_[one * width + i], values_[other * width + i],
                                                    *types[i], workspace_.zone());
        differ = order != sql::Order::equal && order != sql::Order::unknown;
      }
      if (!differ) workspace_.stop(Obstacle::value);
    }
  }
}

Groups::Groups(Workspace& workspace, const Block& block, std::vector<const Term*> keys, bool is_single)
    : workspace_(workspace),
      block_(block),
      keys_(std::move(keys)),
      is_single_(is_single),
      key_values_(keys_.size()),
      groups_(workspace),
      tallies_(is_single ? block.totals.size() : 0) {
  for (const Term* key : keys_) types_.push_back(key->type != nullptr ? key->type : &decimal_type());
}

void Groups::add() {
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    key_values_[i] = workspace_.value(keys_[i]->value);
    // Where MariaDB sorts to find the groups, it may put a computed decimal's NULL into the group of its
    // zero.
    if (key_values_[i].is_null() && types_[i]->kind == sql::ColumnType::Kind::decimal &&
        !is_stored(workspace_.plan, *keys_[i]))
      workspace_.stop(Obstacle::value);
  }
  const std::size_t group = is_single_ ? 0 : groups_.number_of(key_values_, types_);
  tallies_.resize(size() * block_.totals.size());
  for (std::size_t total = 0; total < block_.totals.size(); ++total) add(total, group);
}

void Groups::add(std::size_t total, std::size_t group) {
  using Kind = Total::Kind;
  const auto& [kind, argument] = block_.totals[total];
  Tally& tally = tallies_[group * block_.totals.size() + total];
  const bool is_key = kind == Kind::same && tally.count != 0 &&
                      std::ranges::any_of(keys_, [&value = argument.value](const Term* key) {
                        return value.op == key->value.op &&
                               (value.op == sql::Expression::Op::column ? value.column == key->value.column
                                                                        : value.source == key->value.source);
                      });
  // COUNT(*) has no argument.
  if (is_key || argument.value.op == sql::Expression::Op::opaque) {
    ++tally.count;
    return;
  }
  sql::Value value = workspace_.value(argument.value);
  // MySQL warns of a zero date as it starts a group's least or greatest TIMESTAMP with NULL.
  if (value.is_null() && !is_single_ && kind >= Kind::least &&
      argument.type->kind == sql::ColumnType::Kind::timestamp)
    workspace_.stop(Obstacle::value);
  if (kind == Kind::count_distinct) {
    Partition& seen = distinct_.try_emplace(total, workspace_).first->second;
    const std::size_t before = seen.size();
    if (!value.is_null() && seen.number_of(std::array{sql::Value::of_integer(group), std::move(value)},
                                           std::array{&integer_type(), argument.type}) == before)
      ++tally.count;
    return;
  }
  if (value.is_null() && kind != Kind::same) return;
  if (kind == Kind::sum || kind == Kind::average) {
    add_to_sum(tally, value);
  } else if (kind != Kind::count && tally.count == 0) {
    tally.held = std::move(value);
  } else if (kind != Kind::count) {
    const sql::Order order =
        kind == Kind::same ? sql::Order::equal : workspace_.order(value, tally.held, *argument.type, false);
    if (order == sql::Order::equal && (value != tally.held || value.kind == sql::Value::Kind::opaque))
      workspace_.stop(Obstacle::value);
    if (order == (kind == Kind::least ? sql::Order::less : sql::Order::greater))
      tally.held = std::move(value);
  }
  ++tally.count;
}

void Groups::add_to_sum(Tally& tally, const sql::Value& value) {
  bool overflows = false;
  for (; tally.scale < value.scale; ++tally.scale)
    overflows |= __builtin_mul_overflow(tally.units, 10, &tally.units);
  const std::optional<wire::Integer> units = value.units(tally.scale);
  if (!units || overflows || __builtin_add_overflow(tally.units, *units, &tally.units))
    workspace_.stop(Obstacle::value);
}

sql::Value Groups::average_of(const Tally& tally, const Term& argument) const {
  const bool is_column = is_stored(workspace_.plan, argument);
  return sql::divide(
      sql::Value::of_units(tally.units, tally.scale,
                           is_column ? sql::Value::Origin::column : sql::Value::Origin::computed),
      sql::Value::of_integer(tally.count), workspace_.manner.division_digits);
}

std::vector<sql::Value> Groups::finish() {
  using Kind = Total::Kind;
  constexpr sql::Value::Origin computed = sql::Value::Origin::computed;
  groups_.check_apart(types_);
  for (auto& [total, seen] : distinct_) {
    const Term& argument = block_.totals[total].argument;
    seen.check_apart(std::array{&integer_type(), argument.type});
    // MySQL counts a NULL that turns out to be a constant only as the statement runs.
    if (seen.size() == 0 && !is_stored(workspace_.plan, argument) &&
        workspace_.read.scan().dialect.server.flavor == sql::Flavor::mysql)
      workspace_.stop(Obstacle::value);
  }
  std::vector<sql::Value> values(tallies_.size());
  for (std::size_t i = 0; i < values.size() && workspace_.spend(2); ++i) {
    Tally& tally = tallies_[i];
    const auto& [kind, argument] = block_.totals[i % block_.totals.size()];
    if (kind == Kind::count || kind == Kind::count_distinct)
      values[i] = sql::Value::of_integer(tally.count, computed);
    else if (tally.count == 0)  // Of no rows, the server may still show a column of a row that it has read.
      values[i].kind = kind == Kind::same ? sql::Value::Kind::unknown : sql::Value::Kind::null;
    else if (kind == Kind::sum)
      values[i] = sql::Value::of_units(tally.units, tally.scale, computed);
    else
      values[i] = kind == Kind::average ? average_of(tally, argument) : std::move(tally.held);
  }
  return values;
}

}  // namespace rowstash::rows
