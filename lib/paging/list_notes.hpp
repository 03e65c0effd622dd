// What a proxy remembers of the lists that it has read. It only saves work: no answer rests on it.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cache/stamp.hpp"

namespace rowstash::paging {

/// Of one statement's rows, in whichever order.
class ListNotes {
 public:
  /// How many rows to cache: `most`, or fewer for a while after a read failed. Zero for none.
  std::uint64_t row_limit(std::uint64_t most, cache::Time now) const {
    const std::uint64_t limit = most >> (2 * failures(now));
    return limit == most || limit >= fewest_rows ? limit : 0;
  }
  /// The list was over max_result, or the server keeps refusing it.
  void on_failure(cache::Time now) {
    failures_ = std::min(failures(now) + 1, max_failures);
    failed_ = now;
  }

  /// A list that is stale before each next page costs more than its pages would, so it is read less often.
  bool worth_reading(cache::Time now) const { return !keeps_wasting_reads() || now >= read_ + pause; }
  void on_read(cache::Time now) {
    unused_reads_ = std::min(unused_reads_ + 1, max_unused_reads);
    read_ = now;
  }
  bool keeps_wasting_reads() const { return unused_reads_ == max_unused_reads; }
  void on_hit() { unused_reads_ = 0; }

  /// The ORDER BY clauses under which all of the rows were cached, the latest first.
  const std::vector<std::string>& whole_orders() const { return whole_orders_; }
  void on_whole(std::string_view order) {
    if (order.size() > max_order_size || (!whole_orders_.empty() && whole_orders_.front() == order)) return;
    std::erase(whole_orders_, order);
    if (whole_orders_.size() == max_orders) whole_orders_.pop_back();
    whole_orders_.emplace(whole_orders_.begin(), order);
  }

 private:
  static constexpr std::uint64_t fewest_rows = 100;
  static constexpr unsigned max_failures = 16, max_unused_reads = 8;
  static constexpr std::size_t max_orders = 2, max_order_size = 256;
  static constexpr std::chrono::minutes failure_memory{10};
  static constexpr std::chrono::seconds pause{1};

  unsigned failures(cache::Time now) const { return now < failed_ + failure_memory ? failures_ : 0; }

  unsigned failures_ = 0, unused_reads_ = 0;
  cache::Time failed_, read_;
  std::vector<std::string> whole_orders_;
};

}  // namespace rowstash::paging
