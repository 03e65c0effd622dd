#include "cache/history.hpp"

#include <algorithm>
#include <utility>

namespace rowstash::cache {
namespace {

// A row is its columns in order, each with its cell before and its cell after, as far as it has those. A
// cell is its length and its bytes, or one of these.
constexpr std::uint8_t absent_mark = 255, null_mark = 254, too_long_mark = 253, unchanged_mark = 252;
static_assert(History::longest_value < unchanged_mark);

constexpr std::size_t least_block_rows = 4, most_block_rows = 256;

void put_cell(std::string& out, const ImageCell& cell) {
  using State = ImageCell::State;
  if (cell.state == State::present && cell.bytes.size() <= History::longest_value)
    out.append(1, static_cast<char>(cell.bytes.size())).append(cell.bytes);
  else
    out += static_cast<char>(cell.state == State::absent ? absent_mark
                             : cell.state == State::null ? null_mark
                                                         : too_long_mark);
}

ImageCell take_cell(std::uint8_t mark, wire::Reader& in) {
  using State = ImageCell::State;
  if (mark <= History::longest_value) return {State::present, in.bytes(mark)};
  return {mark == null_mark ? State::null : mark == too_long_mark ? State::too_long : State::absent};
}

}  // namespace

sql::Value ImageCell::value(const sql::ColumnType& type) const {
  using Kind = sql::Value::Kind;
  if (state == State::present) return sql::Value::of_image(bytes, type);
  return {state == State::null ? Kind::null : state == State::too_long ? Kind::opaque : Kind::unknown};
}

void RowImages::read(const PastRow& row) {
  before.clear();
  after.clear();
  changed.clear();
  for (wire::Reader in({row.bytes, row.size}); !in.empty();) {
    (row.verb == RowVerb::insert ? after : before).push_back(take_cell(in.u8(), in));
    if (row.verb != RowVerb::update) continue;
    const std::uint8_t mark = in.u8();
    changed.push_back(mark != unchanged_mark);
    after.push_back(mark != unchanged_mark ? take_cell(mark, in) : before.back());
  }
}

void History::begin_life(Stamp from) {
  const std::lock_guard lock(mutex_);
  if (!enabled()) return;
  start_ = from;
  complete_ = 0;
  forget(from.position);
}

void History::forget(Position up_to) {
  tables_.clear();
  unwanted_bytes_ = usage_.bytes = usage_.rows = 0;
  start_.position = std::max(start_.position, up_to);
}

History::TablePast& History::past_of(Tag table, Position position) {
  const bool is_full =
      tables_.size() >= std::clamp<std::size_t>(capacity_ / 2 / table_overhead, 1, max_tables);
  if (is_full && !tables_.contains(table)) forget(position);
  return tables_[table];
}

void History::add(Tag table, Position position, std::span<const ImageCell> before,
                  std::span<const ImageCell> after, std::span<const Tag> tags) {
  if (!enabled()) return;
  PastRow row{.verb = before.empty() ? RowVerb::insert : after.empty() ? RowVerb::remove : RowVerb::update};
  for (const Tag tag : tags) row.filter |= filter_bits(tag);
  encoded_.clear();
  if (row.verb != RowVerb::update) {
    for (const ImageCell& cell : before.empty() ? after : before) put_cell(encoded_, cell);
  }
  for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
    put_cell(encoded_, before[i]);
    if (!may_differ(before[i], after[i])) {
      encoded_ += static_cast<char>(unchanged_mark);
      continue;
    }
    put_cell(encoded_, after[i]);
    row.columns |= column_bit(i);
  }

  const std::lock_guard lock(mutex_);
  TablePast& past = past_of(table, position);
  row.position = position;
  Block* const block = block_for(past, encoded_.size());
  if (block == nullptr) {
    ++usage_.dropped;
    past.from = std::max(past.from, row.position);
    return;
  }
  row.bytes = block->bytes.data() + block->bytes.size();
  row.size = static_cast<std::uint32_t>(encoded_.size());
  block->bytes.insert(block->bytes.end(), encoded_.begin(), encoded_.end());
  block->rows.push_back(row);
  block->columns |= row.columns;
  block->only_updates = block->only_updates && row.verb == RowVerb::update;
  ++usage_.rows;
}

/// A table's blocks grow with its writes, but stay small beside the capacity.
History::Block* History::block_for(TablePast& past, std::size_t size) {
  Block* const last = past.blocks.empty() ? nullptr : past.blocks.back().get();
  if (last != nullptr && last->rows.size() < last->rows.capacity() &&
      last->bytes.size() + size <= last->bytes.capacity())
    return last;
  const std::size_t room = size + size / 8;
  const std::size_t wished =
      std::clamp(last != nullptr ? 2 * last->rows.size() : 0, least_block_rows, most_block_rows);
  const std::size_t count = std::clamp<std::size_t>(capacity_ / 128 / (room + sizeof(PastRow)), 1, wished);
  auto block = std::make_shared<Block>();
  block->rows.reserve(count);
  block->bytes.reserve(count * room);
  if (!make_room(past, block->size())) return nullptr;
  past.bytes += block->size();
  usage_.bytes += block->size();
  if (!past.wanted) unwanted_bytes_ += block->size();
  return past.blocks.emplace_back(std::move(block)).get();
}

/// The largest table gives way, so that one that is written all the time costs the others nothing.
bool History::make_room(const TablePast& past, std::size_t size) {
  for (;;) {
    const bool unwanted_full = !past.wanted && unwanted_bytes_ + size > capacity_ / 16;
    if (!unwanted_full && usage_.bytes + tables_.size() * table_overhead + size <= capacity_) return true;
    TablePast* largest = nullptr;
    for (auto& [tag, other] : tables_)
      if (!(unwanted_full && other.wanted) && other.bytes > (largest != nullptr ? largest->bytes : 0))
        largest = &other;
    if (largest == nullptr) return false;
    usage_.dropped += largest->blocks.front()->rows.size();
    drop_oldest(*largest);
  }
}

void History::drop_oldest(TablePast& past) {
  const Block& block = *past.blocks.front();
  past.from = std::max(past.from, block.rows.back().position);
  past.bytes -= block.size();
  usage_.bytes -= block.size();
  usage_.rows -= block.rows.size();
  if (!past.wanted) unwanted_bytes_ -= block.size();
  past.blocks.pop_front();
}

void History::set_complete(Position position) {
  const std::lock_guard lock(mutex_);
  complete_ = position;
}

Stamp History::complete() const {
  const std::lock_guard lock(mutex_);
  return {start_.life, complete_};
}

History::Gap History::since(Tag table, Stamp from, ColumnMask columns, std::vector<Run>& runs) const {
  runs.clear();
  const std::lock_guard lock(mutex_);
  if (start_.life == 0 || from.life != start_.life || from.position < start_.position) return Gap::not_kept;
  const auto found = tables_.find(table);
  if (found == tables_.end()) return Gap::none;
  TablePast& past = found->second;
  if (!std::exchange(past.wanted, true)) unwanted_bytes_ -= past.bytes;
  if (from.position < past.from) return Gap::overrun;

  const auto is_old = [&](const PastRow& row) { return row.position <= from.position; };
  auto block =
      std::ranges::partition_point(past.blocks, [&](const auto& each) { return is_old(each->rows.back()); });
  for (; block != past.blocks.end(); ++block) {
    const std::span<const PastRow> rows = (*block)->rows;
    if (!(*block)->only_updates || ((*block)->columns & columns) != 0)
      runs.push_back({*block, {std::ranges::partition_point(rows, is_old), rows.end()}});
  }
  return Gap::none;
}

History::Usage History::usage() const {
  const std::lock_guard lock(mutex_);
  return {usage_.bytes + tables_.size() * table_overhead, usage_.rows, usage_.dropped};
}

}  // namespace rowstash::cache
