// Gives CASE, IF, NULLIF, IFNULL and COALESCE one form: a predicate whose `op` is `choice`.
#pragma once

#include "sql/predicates.hpp"

namespace rowstash::rows {

/// Nothing unless the node is one of those. It is opaque if one of its results is a string. `scan` is the
/// statement's, and `leaves` is as for sql::translate().
std::optional<sql::Predicate> choice_of(const sql::Expression& node, const sql::Scan& scan,
                                        const sql::Leaves& leaves);

}  // namespace rowstash::rows
