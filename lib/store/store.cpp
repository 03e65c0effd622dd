#include "store/store.hpp"

#include <limits>

#include "store/fill.hpp"
#include "store/reading.hpp"

namespace rowstash::store {
namespace {

constexpr std::size_t max_fills_under_way = 1024;
/// One fill may pass it, so that no entry is too large.
constexpr std::size_t max_bytes_under_way = std::size_t{32} << 20;

}  // namespace

Store::Store(redis::Client& redis, policy::Hash hash) : redis_(redis), hash_(hash) {}

io::Task<std::shared_ptr<cache::Entry>> Store::read(std::string_view key, policy::Layout layout,
                                                    std::uint32_t row_count_hint) {
  Page page = co_await read_page(key, layout, 0, std::numeric_limits<std::uint64_t>::max(), row_count_hint);
  co_return std::move(page.entry);
}

io::Task<Page> Store::read_page(std::string_view key, policy::Layout layout, std::uint64_t first,
                                std::uint64_t count, std::uint32_t row_count_hint) {
  Reading reading(redis_, Keys(cache::result_id(key, hash_), layout), key, first, count);
  const Reading::Outcome outcome = co_await reading.run(row_count_hint);
  if (outcome == Reading::Outcome::damaged) ++damaged_;
  co_return outcome == Reading::Outcome::found ? reading.page() : Page();
}

void Store::fill(cache::EntryPtr entry, policy::Layout layout, std::shared_ptr<void> held) {
  if (fills_under_way_ >= max_fills_under_way || bytes_under_way_ >= max_bytes_under_way) {
    ++dropped_fills_;
    return;
  }
  io::Loop::current().spawn(run_fill(std::move(entry), layout, std::move(held)));
}

io::Task<> Store::run_fill(cache::EntryPtr entry, policy::Layout layout, std::shared_ptr<void> held) {
  const std::size_t size = entry->key.size() + entry->result.size();
  ++fills_under_way_;
  bytes_under_way_ += size;
  co_await io::yield();
  const Keys keys(cache::result_id(entry->key, hash_), layout);
  const bool stored = co_await write_entry(redis_, keys, *entry);
  held.reset();
  ++(stored ? fills_ : dropped_fills_);
  bytes_under_way_ -= size;
  --fills_under_way_;
}

std::string Store::redis_key(std::string_view key, policy::Layout layout) const {
  return Keys(cache::result_id(key, hash_), layout).result();
}

Counts Store::counts() const {
  return {.fills = fills_, .dropped_fills = dropped_fills_, .damaged = damaged_};
}

}  // namespace rowstash::store
