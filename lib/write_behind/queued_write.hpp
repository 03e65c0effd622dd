// A queued change, and its format. docs/write-behind.md describes it, and it is users' data: a new field or
// meaning needs a new format_version.
#pragma once

#include <optional>
#include <span>

#include "sql/catalog.hpp"

namespace rowstash::write_behind {

inline constexpr std::int64_t format_version = 1;

/// A place in the queue. It grows with each change, and is about Redis's clock in microseconds.
using QueuePosition = std::int64_t;

struct Term {
  enum class Kind : std::uint8_t { key, text_key, set, null, add };
  Kind kind = Kind::set;
  std::string column, value;

  bool is_key() const { return kind <= Kind::text_key; }
  bool operator==(const Term&) const = default;
};

struct QueuedWrite {
  bool inserts = false;
  sql::TableName table;
  std::vector<Term> terms;

  // Redis adds these.
  QueuePosition position = 0;
  std::string row;         ///< Names the row's hash.
  QueuePosition born = 0;  ///< Of the insert that made the row, if that was still queued.

  /// Names and values in turn, as in an entry of the stream.
  std::vector<std::string> fields() const;
  /// Nothing if they are not of this format.
  static std::optional<QueuedWrite> from_fields(QueuePosition position, std::span<const std::string> fields);
  /// For people.
  std::string describe() const;
  bool operator==(const QueuedWrite&) const = default;
};

/// Fields as one string, each preceded by its length and a colon, and followed by a comma.
std::string pack_fields(std::span<const std::string> fields);
std::vector<std::string> unpack_fields(std::string_view packed);

/// Fewer changes that leave the same rows: all updates of a row become one, in the place of the first.
std::vector<QueuedWrite> merge(std::span<const QueuedWrite> changes);

/// Stands for a table in Redis's keys.
std::string table_id(const sql::TableName& table);

}  // namespace rowstash::write_behind
