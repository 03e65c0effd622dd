#include "cache/review.hpp"

#include "cache/shown_values.hpp"

namespace rowstash::cache {
namespace {

/// The bound as a date that both servers read without a warning, and compare with this column as it is.
std::optional<sql::Value> date_of_bound(const sql::Value& bound, const sql::ColumnType& type,
                                        sql::TimeZone zone) {
  sql::Value date = bound.is_readable_text() ? sql::Value::parse_date(bound.text, bound.origin) : bound;
  if (!date.has_date() || !date.fields().epoch()) return std::nullopt;
  // A result shows a TIMESTAMP in local time, which may repeat an hour.
  const bool is_sure = type.kind != sql::ColumnType::Kind::timestamp ||
                       (zone.offset && date.fields().year > 1970 && date.fields().year < 2038);
  return is_sure ? std::optional(date) : std::nullopt;
}

/// Nothing for 0 and 1, which are no time, and which so many reads have that their copies would waste memory.
std::optional<sql::Value> integer_of_bound(const sql::Value& bound) {
  const sql::Value number = bound.is_readable_text() ? sql::Value::parse_number(bound.text) : bound;
  const bool is_sure = number.kind == sql::Value::Kind::integer && number.integer < wire::Integer{1} << 53;
  return is_sure && number.integer > 1 ? std::optional(number) : std::nullopt;
}

}  // namespace

const BoundRead& Review::read() {
  if (read_) return *read_;
  sql::scan(statement_.text, statement_.dialect, scan_);
  return read_.emplace(*statement_.footprint, scan_, statement_.parameters, statement_.conventions);
}

const Look& Review::look(const Entry& entry, Stamp from, const Ledger& ledger) {
  if (statement_.footprint == nullptr) return last_.emplace();
  if (!entry.bound) return last_.emplace(second_look(read(), entry, from, ledger));
  // What is found must hold for every statement that the entry answers, so it goes by the entry's own bound.
  BoundRead original = read();
  original.set_moving_bound(*entry.bound);
  return last_.emplace(second_look(original, entry, from, ledger));
}

std::string Review::describe_last() {
  return last_ && statement_.footprint != nullptr ? describe(last_->culprit, read()) : "";
}

std::optional<sql::Value> Review::bound() {
  if (statement_.footprint == nullptr || !statement_.footprint->moving_bound ||
      !statement_.conventions.ordinary)
    return std::nullopt;
  const sql::MovingBound& moving = *statement_.footprint->moving_bound;
  const sql::ColumnType& type = moving.column.column().type;
  const sql::Value bound = read().token(moving.token);
  return type.kind == sql::ColumnType::Kind::integer
             ? integer_of_bound(bound)
             : date_of_bound(bound, type, statement_.conventions.zone);
}

bool Review::narrows(const Entry& entry) {
  const std::optional<sql::Value> later = bound();
  if (!later || !statement_.footprint->moving_bound || later->integer < entry.bound->integer ||
      entry.result.warnings != 0 || entry.result.column_count != statement_.footprint->width)
    return false;
  const sql::MovingBound& moving = *statement_.footprint->moving_bound;
  ShownRow row(entry.result);
  bool all_meet = true;
  wire::for_each_payload(entry.result.rows, [&](std::string_view payload) {
    if (!all_meet) return;
    const sql::Order order =
        row.read(payload) ? sql::compare(row.held(moving.position, moving.column.column().type), *later)
                          : sql::Order::unknown;
    all_meet = order == sql::Order::greater || (order == sql::Order::equal && moving.inclusive);
  });
  return all_meet;
}

}  // namespace rowstash::cache
