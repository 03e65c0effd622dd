// The changes to one ranking that the binary log has told of, until Redis has them.
#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "ranking/ranked_table.hpp"

namespace rowstash::ranking {

/// Thread-safe.
class Backlog final : public changes::RowSubscriber {
 public:
  /// Beyond this the oldest are dropped, and must be read from the log again.
  static constexpr std::size_t max_changes = 200'000;

  struct Status {
    cache::Life life = 0;
    cache::Position from = 0;    ///< It holds every change after this one.
    cache::Position hidden = 0;  ///< The last change that came without its rows. Older sets are of no use.
    cache::Position latest = 0;  ///< Sets that have got this far lack no change that is known.
    std::uint64_t news = 0;      ///< Grows whenever `life` or `latest` changes.
  };

  /// `on_news` is called after each, on the feed's thread.
  explicit Backlog(policy::Ranking ranking, std::function<void()> on_news = {});

  void on_start(cache::Stamp from) override;
  void on_transaction(const cache::CommittedRows& transaction) override;

  Status status() const;
  /// Those after `from` and up to `to`, in order. Nothing unless it has them all.
  std::optional<std::vector<MemberChange>> between(cache::Stamp from, cache::Position to) const;
  void drop_through(cache::Stamp stamp);

 private:
  void drop_front_through(cache::Position position);

  const policy::Ranking ranking_;
  const std::function<void()> on_news_;
  mutable std::mutex mutex_;
  Status status_;
  std::deque<std::pair<cache::Position, MemberChange>> changes_;
};

}  // namespace rowstash::ranking
