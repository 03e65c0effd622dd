// The one table of what can be evaluated without the server. Whatever is not on it is "don't know".
//
// A row allows an operation on operands of some types. Its result may still be unknown for some values of
// those types, as where rounding could matter. AND, OR and NOT need no row, since they take only truths.
#pragma once

#include <span>

#include "sql/value.hpp"

namespace rowstash::sql {

struct Expression;

/// A set of the bits in `types`.
using Types = unsigned;

namespace types {
inline constexpr Types integer = 1U << 0, decimal = 1U << 1, single = 1U << 2, real = 1U << 3, bits = 1U << 4,
                       year = 1U << 5, timestamp = 1U << 6, time = 1U << 7, choice = 1U << 8, set = 1U << 9;
inline constexpr Types date = 1U << 10;           ///< DATE or DATETIME.
inline constexpr Types binary = 1U << 11;         ///< A binary string.
inline constexpr Types collated_text = 1U << 12;  ///< Under a collation whose Collation::Rule is known.
inline constexpr Types other_text = 1U << 13;
inline constexpr Types opaque = 1U << 14;  ///< JSON, UUID, INET6, geometry and every other type.

inline constexpr Types exact = integer | decimal, number = exact | single | real;
inline constexpr Types text = collated_text | other_text, string = text | binary, any = (opaque << 1) - 1;
}  // namespace types

/// None for NULL, and for a value that is not known.
Types type_of(const Value& value);
Types type_of(const ColumnType& type);

struct Operation {
  enum class Form : std::uint8_t {
    comparison,   ///< Of two operands, or of one with a list of constants. A constant counts as the second.
    constants,    ///< The same, where all are constants.
    column_list,  ///< IN or BETWEEN with a column among its items. A constant counts as the second.
    row_list,     ///< One column of `(a, b) IN ((1, 2), (3, 4))`.
    like,
    null_test,
    truth,     ///< A value that stands as a condition.
    function,  ///< Or a sign of arithmetic. It is NULL if an operand is.
    fallback,  ///< Of a column, and a constant that takes the place of its NULL.
    shift,     ///< Of a constant day or time, by seconds, minutes, hours, days or weeks.
    // These two are evaluated only in a read that is computed, where the types of all operands are known.
    choice,  ///< Among results of the type `first`.
    division,
    probed,  ///< Part of a constant that the server is asked for. `first` is the type of its result.
  };
  enum class Needs : std::uint8_t { nothing, fixed_zone, constants };

  Form form;
  std::string_view names;  ///< In lower case, with spaces between them.
  Types first = 0;
  Types second = 0;  ///< None if it has one operand.
  Needs needs = Needs::nothing;
};

std::span<const Operation> operations();

/// Whether the table holds under this value of @@sql_mode.
bool can_evaluate_under(std::string_view sql_mode);
/// For the forms whose names all have the same rows. `second` is none for one operand.
bool can_evaluate(Operation::Form form, Types first, Types second = 0);
/// These two are for the form `function`.
bool is_listed_function(std::string_view name);
bool can_apply(std::string_view name, std::span<const Value> operands, TimeZone zone);
bool can_compare(const Value& a, const Value& b, Operation::Form form = Operation::Form::comparison);

enum class ListKind : std::uint8_t { in, between, column_of_rows };
/// The server settles one type and one collation for all the operands of IN or BETWEEN. This says whether the
/// subject then compares with each item as it would with that item alone.
bool compares_item_by_item(ListKind kind, const Value& subject, std::span<const Value> items);

/// The type of a constant expression of this statement. None unless the server's text for it can stand in
/// for it, which is not so for a UUID, for JSON, or for a quotient, which has more digits than it shows.
Types probed_type(const Expression& constant);

}  // namespace rowstash::sql
