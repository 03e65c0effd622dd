// A row as the fields of a Redis hash, and back. No I/O.
#pragma once

#include <unordered_map>

#include "redis/command.hpp"
#include "sql/column_type.hpp"
#include "wire/result_set.hpp"

namespace rowstash::store {

/// A field has its column's name, with `#` and the column's place added if an earlier field has that name.
/// NULL is a missing field. Redis has no empty hash, so a row of nothing but NULLs has the one field `#null`.
/// Numbers, dates and times of the binary protocol are written as text, which other programs can read.
class RowFields {
 public:
  /// Borrows the result's head.
  explicit RowFields(const wire::ResultSet& result);

  /// Adds the number of words that follow, then each field's name and value. False if the row is malformed.
  bool add_to(redis::RedisCommand& command, std::string_view payload);
  /// The row's payload, from the reply to HGETALL. Nothing if it is missing, or has a field that is no
  /// column.
  std::optional<std::string> payload_of(const redis::Reply& hash);

 private:
  bool binary_;
  std::vector<wire::ResultColumn> columns_;
  std::vector<sql::ColumnType> types_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> places_;
  std::vector<wire::Cell> cells_;
  std::vector<std::string> values_;
};

}  // namespace rowstash::store
