// One read of an entry, or of a page of it, from Redis.
#pragma once

#include "store/keys.hpp"
#include "store/meta.hpp"
#include "store/row_fields.hpp"
#include "store/store.hpp"

namespace rowstash::store {

/// Used once, by one coroutine. It borrows the key.
class Reading {
 public:
  enum class Outcome : std::uint8_t { found, absent, damaged };

  Reading(redis::Client& redis, Keys keys, std::string_view key, std::uint64_t first, std::uint64_t count);

  /// A hint other than zero is for reads that start at the first row.
  io::Task<Outcome> run(std::uint32_t row_count_hint);
  /// Once it was found.
  Page page() const { return {meta_.entry, meta_.row_count}; }

 private:
  using Replies = std::span<const redis::Reply>;

  io::Task<Outcome> read_packed();
  redis::RedisCommand script_for_start() const;
  redis::RedisCommand commands_for_start(std::uint64_t count) const;
  void ask_for_rows(redis::RedisCommand& command, std::uint64_t count) const;
  Replies rows_in(const redis::Reply& reply, std::size_t at) const;

  /// Sets `end_` and the entry's times.
  Outcome take_meta(const redis::Reply& meta, const redis::Reply& time_left);
  bool take_rows(Replies rows);

  redis::Client& redis_;
  Keys keys_;
  std::string_view key_;
  std::uint64_t next_, end_;  ///< The rows that are yet to be read.
  cache::Time asked_ = cache::Clock::now();
  Meta meta_;
  wire::Reader checksums_{std::string_view()};  ///< Of the rows from `next_` on.
  std::optional<RowFields> fields_;
};

}  // namespace rowstash::store
