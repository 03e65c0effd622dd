// Whether a read may warn or fail because of rows that it does not return.
#pragma once

#include "cache/bound_read.hpp"

namespace rowstash::cache {

/// A row that is of no account to the result can still lead the server to rows of other tables, or to another
/// plan. That shows if the statement converts values or does arithmetic in a way that some value of a
/// column's type does not allow. Functions whose types are not known here are taken to be silent.
bool find_risk_of_warnings(const BoundRead& read);

/// Whether the server may find other rows by an index than those that meet the conditions. It counts among
/// the risks above.
bool may_be_misread_by_index(const BoundRead& read);

/// Whether some row could make this condition of the read overflow, divide by zero, or read a number from
/// text.
bool may_fail_on_some_row(const BoundRead& read, const sql::Expression& condition);

}  // namespace rowstash::cache
