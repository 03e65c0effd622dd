#include "cache/use_rules.hpp"

#include "sql/footprint_text.hpp"
#include "sql/functions.hpp"
#include "sql/text.hpp"

namespace rowstash::cache {
namespace {

const Probed* answer_to(const Entry& entry, std::string_view sql) {
  const auto found = std::ranges::find(entry.probes, sql, &Probed::sql);
  return found != entry.probes.end() ? &*found : nullptr;
}

}  // namespace

UseRules::UseRules(const BoundRead& read, const Entry& entry, std::size_t use)
    : read_(read),
      entry_(entry),
      position_(use),
      use_(read.footprint().uses[use]),
      row_(*use_.table),
      evaluator_(read, row_, [this](const sql::Expression& source) { return probed_constant(source); }) {}

std::chrono::nanoseconds UseRules::spent() const {
  return std::chrono::nanoseconds(30 * evaluator_.steps() + 10 * cells_read_);
}

bool UseRules::changed_any(const std::vector<bool>& columns) const {
  for (std::size_t i = 0; i < images_.changed.size(); ++i)
    if (images_.changed[i] && (i >= columns.size() || columns[i])) return true;
  return false;
}

std::optional<Culprit> UseRules::objection(const PastRow& row) {
  images_.read(row);
  helpful_probe_.clear();
  undecided_ = nullptr;
  const std::size_t width = std::max(images_.before.size(), images_.after.size());
  cells_read_ += width;
  if (width != use_.table->columns.size()) return Culprit{Obstacle::without_rows, position_};
  const bool is_update = row.verb == RowVerb::update;
  if (is_update && !changed_any(use_.read)) return std::nullopt;

  // Warnings may be about rows that the server looked at and did not return.
  std::optional<Obstacle> obstacle = Obstacle::columns_only;
  if (!columns_only_) {
    columns_only_ = entry_.result.warnings != 0 || !read_.conventions().ordinary || read_.risks_warnings();
    cells_read_ += read_.footprint().tree->expressions.size();
  }
  if (!*columns_only_) {
    obstacle = obstacle_of(images_.before);
    const bool only_adds = !obstacle;
    if (only_adds) obstacle = obstacle_of(images_.after);
    if (!obstacle || (is_update && !changed_any(use_.decisive) && key_is_not_shown())) return std::nullopt;
    if (only_adds && obstacle != Obstacle::may_warn && is_further_partner()) {
      goes_only_forward_ = true;
      return std::nullopt;
    }
  }
  Culprit culprit{*obstacle, position_, row.verb, {}, undecided_};
  for (std::size_t i = 0; i < images_.changed.size(); ++i)
    if (images_.changed[i]) culprit.columns.push_back(i);
  return culprit;
}

/// Nothing if the result is the same with this row in the table as without it.
std::optional<Culprit::Obstacle> UseRules::obstacle_of(std::span<const ImageCell> image) {
  if (image.empty()) return std::nullopt;
  row_.set(image);
  bool rejected = false;
  const sql::Predicate* undecided = nullptr;
  for (const sql::Predicate& condition : use_.conditions) {
    const Truth truth = evaluator_.test(condition);
    rejected = rejected || !truth.yes;
    if (truth.yes && !truth.is_known() && undecided == nullptr) undecided = &condition;
  }
  if (evaluator_.take_may_warn() || (!rejected && has_refused_date())) return Obstacle::may_warn;
  if (rejected || sorts_after_the_result() || has_no_partner()) return std::nullopt;

  undecided_ = undecided;
  helpful_probe_ = undecided != nullptr && !constant_probe_.empty() ? constant_probe_ : near_probe_;
  if (undecided != nullptr) return Obstacle::undecided;
  if (use_.far_side) return Obstacle::joins;
  return last_ && !last_->empty() ? Obstacle::within_limit : Obstacle::matters;
}

// MySQL warns as it copies such a date into a temporary table, whether or not it then returns the row.
bool UseRules::has_refused_date() {
  for (std::size_t i = 0; read_.conventions().refuses_zero_dates && i < use_.read.size(); ++i) {
    if (!use_.read[i] ||
        (sql::type_of(use_.table->columns[i].type) & (sql::types::date | sql::types::timestamp)) == 0)
      continue;
    const sql::Value date = row_.column(i);
    if (date.has_date() && !date.fields().epoch()) return true;
  }
  return false;
}

std::vector<UseRules::Bound> UseRules::last_sort_keys() {
  const sql::Footprint& footprint = read_.footprint();
  const wire::ResultSet& result = entry_.result;
  if (footprint.limit == nullptr || use_.order.empty() || result.column_count != footprint.width) return {};
  const sql::Value limit = read_.constant(*footprint.limit);
  if (limit.kind != sql::Value::Kind::integer || limit.integer != result.row_count || result.row_count == 0)
    return {};
  ShownRow row(result), earlier = row;
  cells_read_ += result.row_count + 10 * row.width();
  std::string_view last, last_but_one;
  wire::for_each_payload(result.rows,
                         [&](std::string_view payload) { last_but_one = std::exchange(last, payload); });
  if (!row.read(last)) return {};
  bool ties = result.row_count > 1 && earlier.read(last_but_one);

  std::vector<Bound> bounds;
  for (const sql::SortKey& key : use_.order) {
    std::optional<sql::ShownColumn> shown = key.shown;
    if (!shown) {
      const sql::Value ordinal = read_.constant(*key.ordinal);
      const auto found = std::ranges::find(use_.shown, ordinal.integer - 1, &sql::ShownColumn::position);
      const bool is_position =
          ordinal.kind == sql::Value::Kind::integer && ordinal.origin == sql::Value::Origin::literal &&
          read_.scan().tokens[key.ordinal->tokens.first].kind == sql::Token::Kind::number;
      if (!is_position || found == use_.shown.end()) break;
      shown = *found;
    }
    const sql::Column& column = use_.table->columns[shown->column];
    if (column.generated ||
        (column.type.kind == sql::ColumnType::Kind::text && !read_.conventions().sorts_whole))
      break;
    sql::Value value = row.held(shown->position, column.type);
    const sql::Order step = ties ? sql::order_of_keys(earlier.held(shown->position, column.type), value,
                                                      column.type, read_.conventions().zone)
                                 : sql::Order::unknown;
    // Where MySQL reads an index backwards, it may give the rows of one value forwards.
    if (step == (key.descending ? sql::Order::less : sql::Order::greater)) break;
    ties = step == sql::Order::equal;
    bounds.push_back({shown->column, key.descending, std::move(value)});
  }
  return bounds;
}

bool UseRules::sorts_after_the_result() {
  if (!last_) last_ = last_sort_keys();
  for (const Bound& bound : *last_) {
    const sql::Order order =
        sql::order_of_keys(row_.column(bound.column), bound.value, use_.table->columns[bound.column].type,
                           read_.conventions().zone);
    if (order != sql::Order::equal)
      return order == (bound.descending ? sql::Order::less : sql::Order::greater);
  }
  return false;
}

bool UseRules::key_is_not_shown() {
  const wire::ResultSet& result = entry_.result;
  if (result.column_count != read_.footprint().width) return false;
  row_.set(images_.after);
  if (has_refused_date()) return false;
  row_.set(images_.before);
  for (std::size_t i = 0; i < use_.shown_keys.size(); ++i) {
    const std::vector<sql::ShownColumn>& columns = use_.shown_keys[i];
    std::vector<sql::Value> key;
    key.reserve(columns.size());
    for (const sql::ShownColumn& part : columns)
      key.push_back(use_.table->columns[part.column].generated ? sql::Value{} : row_.column(part.column));
    if (i == shown_keys_.size()) {
      shown_keys_.emplace_back(result, *use_.table, columns);
      cells_read_ += std::size_t{result.row_count} * (result.column_count + 5);
    }
    if (shown_keys_[i].lacks(key)) return true;
  }
  return false;
}

bool UseRules::has_no_partner() {
  if (!use_.far_side) return false;
  const sql::FarSide& link = *use_.far_side;
  const sql::Value key = row_.column(link.column);
  if (key.is_null()) return true;
  if (!sql::has_equality_keys(use_.table->columns[link.column].type)) return false;
  // A subquery's temporary table may hold the zero date in place of any day that does not exist.
  if (key.has_date() && !key.fields().epoch()) return false;
  if (!near_answer_) {
    std::string sql = read_.text().near_probe(use_, most_near_values + 1).value_or("");
    const Probed* const probed = answer_to(entry_, sql);
    near_answer_ = probed;
    if (probed == nullptr) near_probe_ = std::move(sql);
    if (probed != nullptr && probed->answer && probed->answer->row_count <= most_near_values) {
      const sql::ShownColumn only[] = {{link.near_column, 0}};
      near_values_.emplace(*probed->answer, *read_.footprint().uses[link.near].table, only,
                           ShownKeys::Cells::cast_to_binary);
      cells_read_ += 6 * std::size_t{probed->answer->row_count};
    }
  }
  if (!near_values_ || !near_values_->lacks({&key, 1})) return false;
  relies_on_probe_ = (*near_answer_)->ended;
  return true;
}

bool UseRules::is_further_partner() {
  const wire::ResultSet& result = entry_.result;
  if (!use_.partnered || result.column_count != read_.footprint().width) return false;
  row_.set(images_.after);
  const sql::Value key = row_.column(use_.partnered->column);
  if (key.has_date() && !key.fields().epoch()) return false;
  ShownRow row(result);
  bool is_shown = false;
  wire::for_each_payload(result.rows, [&](std::string_view payload) {
    if (is_shown || !row.read(payload)) return;
    cells_read_ += row.width() + 5;
    is_shown = sql::compare(row.held(use_.partnered->position, use_.partnered->outer.column().type), key) ==
               sql::Order::equal;
  });
  return is_shown;
}

sql::Value UseRules::probed_constant(const sql::Expression& source) {
  std::string sql = read_.text().constant_probe(source).value_or("");
  const Probed* const probed = answer_to(entry_, sql);
  if (probed == nullptr && constant_probe_.empty()) constant_probe_ = std::move(sql);
  if (probed == nullptr || !probed->answer || probed->answer->row_count != 1) return {};
  ShownRow row(*probed->answer);
  return row.read(last_row(*probed->answer)) ? row.constant(sql::probed_type(source)) : sql::Value{};
}

}  // namespace rowstash::cache
