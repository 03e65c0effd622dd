// Splits row events into cells, and turns cells into values.
#pragma once

#include <span>

#include "cache/history.hpp"
#include "changes/binlog/events.hpp"
#include "changes/row_changes.hpp"

namespace rowstash::changes {

class RowDecoder {
 public:
  static bool has_rows(EventType type);
  /// For an event that has_rows(), less its checksum. The event outlives the decoder.
  explicit RowDecoder(const LogEvent& event);
  RowDecoder(const RowDecoder&) = delete;

  /// False once anything was malformed, or did not fit the columns.
  bool ok() const { return in_.ok(); }
  std::uint64_t table_id() const { return table_id_; }
  /// The table maps so far are no longer needed after this event.
  bool ends_statement() const { return ends_statement_; }
  bool has_before() const { return has_before_; }
  bool has_after() const { return has_after_; }

  /// Moves to the next row. False at the end, and when it is no longer ok().
  bool next(std::span<const ColumnFormat> columns);
  /// Each is empty or has a cell for every column, which borrows the bytes of the event or of the decoder. A
  /// JSON value that is logged as a difference is absent.
  std::span<const cache::ImageCell> before() const { return before_; }
  std::span<const cache::ImageCell> after() const { return after_; }

 private:
  void read_image(std::span<const ColumnFormat> columns, std::string_view present,
                  std::vector<cache::ImageCell>& cells);
  void read_partial_image(std::span<const ColumnFormat> columns);

  wire::Reader in_;
  std::string unzipped_;
  std::uint64_t table_id_ = 0, width_ = 0;
  bool ends_statement_ = false, has_before_ = false, has_after_ = false;
  bool partial_ = false, zipped_ = false;
  std::string_view in_before_, in_after_;  ///< A bit for each column.
  std::vector<cache::ImageCell> before_, after_;
};

/// Whether a column of this type is logged in this format.
bool is_format_of(const ColumnFormat& format, const sql::ColumnType& type);

}  // namespace rowstash::changes
