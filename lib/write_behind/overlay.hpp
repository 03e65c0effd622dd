// Makes the answer to a read by primary key from the row's hash. No I/O.
#pragma once

#include <map>

#include "wire/result_set.hpp"
#include "write_behind/listed_table.hpp"

namespace rowstash::write_behind {

/// By column.
using RowHash = std::map<std::string, Stored, std::less<>>;

struct Overlay {
  wire::ResultSet result;
  bool mixed = false;  ///< Some of its values are the server's.
};

/// `from_server` is the server's own answer to the read, which lacks the queued changes. It gives the column
/// definitions, and the values that the hash does not hold. `results` is what the connection can be sent.
/// Nothing unless every column is the table's own and its value is known.
std::optional<Overlay> overlay(const ListedTable& table, const RowHash& hash,
                               const wire::ResultSet& from_server, Repertoire results);

}  // namespace rowstash::write_behind
