// The latest row changes of each table, from the binary log.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "cache/stamp.hpp"
#include "sql/value.hpp"

namespace rowstash::cache {

/// One column of one image of a row. It borrows its bytes.
struct ImageCell {
  /// `too_long` is a value that is not NULL, and that the history did not keep.
  enum class State : std::uint8_t { absent, null, too_long, present };
  State state = State::absent;
  std::string_view bytes;  ///< As a row event has them, less any length prefix.

  sql::Value value(const sql::ColumnType& type) const;
  bool operator==(const ImageCell&) const = default;
};

/// A set of columns in one word, in which columns 64 apart share a bit.
using ColumnMask = std::uint64_t;
constexpr ColumnMask column_bit(std::size_t column) {
  return ColumnMask{1} << column % 64;
}

/// The two bits that stand for a tag in a Bloom filter of one word.
constexpr std::uint64_t filter_bits(Tag tag) {
  return std::uint64_t{1} << (tag >> 58) | std::uint64_t{1} << (tag >> 52 & 63);
}

/// Whether an update may have changed a column, given its cells before and after.
inline bool may_differ(const ImageCell& before, const ImageCell& after) {
  return after.state == ImageCell::State::absent || before != after;
}

enum class RowVerb : std::uint8_t { insert, update, remove };

/// One change to one row, as the history keeps it.
struct PastRow {
  Position position = 0;
  ColumnMask columns = 0;    ///< Those that an update may have changed.
  std::uint64_t filter = 0;  ///< The filter_bits() of each tag that it touched.
  const char* bytes = nullptr;
  std::uint32_t size = 0;
  RowVerb verb = RowVerb::insert;
};

/// A PastRow, split into its columns.
struct RowImages {
  std::vector<ImageCell> before, after;  ///< One of them is empty, unless it is an update.
  std::vector<bool> changed;             ///< Of an update. It is exact for long values too.

  void read(const PastRow& row);
};

/// The one thread that follows the log writes it, and any thread reads it. It has every committed change to a
/// table that does not touch the table's bulk_tag().
class History {
 public:
  /// Of a longer value it keeps only whether it changed.
  static constexpr std::size_t longest_value = 250;
  /// Past this many it forgets all, as it must with a new life.
  static constexpr std::size_t max_tables = 1 << 15;

  /// It takes at most `capacity` bytes. Tables that nobody has asked about share a sixteenth of that, which
  /// serves their first reads and the entries that other proxies filled. With zero it keeps nothing.
  explicit History(std::size_t capacity) : capacity_(capacity) {}

  bool enabled() const { return capacity_ != 0; }

  /// Forgets all, and knows nothing of the changes up to `from`. Call it before the ledger begins that life.
  void begin_life(Stamp from);
  /// `table` is a table_tag(), and `position` is never before the last. One image is empty, or both have a
  /// cell for every column.
  void add(Tag table, Position position, std::span<const ImageCell> before, std::span<const ImageCell> after,
           std::span<const Tag> tags);
  /// Every change up to here has been added and has touched the ledger, and any other has a later position.
  void set_complete(Position position);

  Stamp complete() const;

  /// Why the changes since a position cannot be told.
  enum class Gap : std::uint8_t { none, not_kept, overrun };
  /// Consecutive rows of one table, which stay valid for as long as this is held.
  struct Run {
    std::shared_ptr<const void> owner;
    std::span<const PastRow> rows;
  };
  /// Gives the table's rows after `from`, less some updates that changed none of `columns`. From now on the
  /// table has a full share of the capacity.
  Gap since(Tag table, Stamp from, ColumnMask columns, std::vector<Run>& runs) const;

  struct Usage {
    std::size_t bytes = 0, rows = 0;
    std::uint64_t dropped = 0;  ///< Rows that made room for others, ever.
  };
  Usage usage() const;

 private:
  /// Its vectors never grow past what was reserved, so readers can hold pointers into them.
  struct Block {
    std::vector<PastRow> rows;
    std::vector<char> bytes;
    ColumnMask columns = 0;  ///< Those that its updates changed.
    bool only_updates = true;

    std::size_t size() const {
      return sizeof(Block) + 64 + rows.capacity() * sizeof(PastRow) + bytes.capacity();
    }
  };
  struct TablePast {
    std::deque<std::shared_ptr<Block>> blocks;
    std::size_t bytes = 0;
    Position from = 0;  ///< It has every row after this.
    bool wanted = false;
  };
  /// About what a TablePast takes with no block in it.
  static constexpr std::size_t table_overhead = 768;

  TablePast& past_of(Tag table, Position position);
  void forget(Position up_to);
  Block* block_for(TablePast& past, std::size_t size);
  bool make_room(const TablePast& past, std::size_t size);
  void drop_oldest(TablePast& past);

  const std::size_t capacity_;
  std::string encoded_;  ///< The writer's own.

  mutable std::mutex mutex_;
  mutable std::unordered_map<Tag, TablePast> tables_;
  mutable std::size_t unwanted_bytes_ = 0;
  Usage usage_;  ///< Less the tables' overhead.
  Stamp start_;
  Position complete_ = 0;
};

}  // namespace rowstash::cache
