// The SQL that clients choose from.
//
// Left out, since the manual says that they may differ: session counters, connection ids, GET DIAGNOSTICS,
// the order of rows without ORDER BY, and a table or schema that goes while a client is using it.
#pragma once

#include <optional>

#include "step.hpp"
#include "support/database.hpp"

namespace rowstash::test {

/// In `sql`, $c is the client's number, $r one of its rows, $a anybody's row, $n a number from 1 to 3, $u one
/// that is rarely the same twice, $s a schema, $i the variable for the isolation level, and $x the id of the
/// client's XA transaction.
struct Form {
  std::string sql;
  Effects effects = 0;
  std::optional<Flavor> only;
  std::string parameter;  ///< The value for a "?".
};

using Forms = std::vector<Form>;

/// Statements that set one kind of state, with those that show it.
struct Topic {
  std::size_t weight;
  Forms forms;
};

const std::vector<Topic>& topics();
const Forms& cacheable_reads();
const Forms& plain_writes();
const Forms& diagnostic_reads();
const Forms& preparable_statements();
const Forms& definition_changes();
const Forms& global_changes();
/// Whether one of these ran cannot be told once its client has gone.
const Forms& traceless_statements();
/// What drivers send after they connect.
const std::vector<Forms>& preambles();

}  // namespace rowstash::test
