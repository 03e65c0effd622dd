// Sorts a cached list as the server would, and cuts pages from it.
#pragma once

#include "paging/form.hpp"
#include "wire/result_set.hpp"

namespace rowstash::paging {

/// The types whose values, as a row shows them, may not be in the server's order.
struct UnsureTypes {
  bool timestamps = false;  ///< The connection's time zone may repeat an hour.
  bool decimals = false;    ///< The server may have rounded them for display.
};

/// The list in this order; nothing unless each item is one column of an integer, decimal, date or time
/// type. Tied rows come in an order that depends only on their values, so every copy of a list agrees.
std::optional<wire::ResultSet> sorted(const wire::ResultSet& list, std::span<const OrderItem> order,
                                      UnsureTypes unsure);

/// The rows of the list that are in the range.
wire::ResultSet cut(const wire::ResultSet& list, shortcut::RowRange range);

}  // namespace rowstash::paging
