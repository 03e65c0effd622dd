// Recognises a page of a list: a SELECT that ends in ORDER BY and LIMIT.
#pragma once

#include "shortcut/constants.hpp"

namespace rowstash::paging {

/// An item of ORDER BY that is a column's name or its number.
struct OrderItem {
  std::string table, name;   ///< Without quotes. The table may be left out.
  std::uint64_t number = 0;  ///< From 1; or 0 if it is a name.
  bool descending = false;
};

/// It borrows the statement's text.
struct Form {
  std::string_view rows;   ///< The text before ORDER BY.
  std::string_view order;  ///< From ORDER BY up to LIMIT.
  std::size_t row_parameters = 0, order_parameters = 0;
  shortcut::RowRange page;
  /// Empty unless every item is a name or a number, and the rows are the same in any order.
  std::vector<OrderItem> items;
  /// It divides or averages, so a decimal may have more digits than are shown.
  bool divides = false;
};

std::optional<Form> match_form(const sql::Tree& tree, const shortcut::Constants& constants);

/// Whether MySQL or MariaDB refuses this word as a name without quotes.
bool is_reserved(std::string_view word);

}  // namespace rowstash::paging
