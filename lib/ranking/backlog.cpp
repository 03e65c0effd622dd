#include "ranking/backlog.hpp"

#include <algorithm>

namespace rowstash::ranking {
namespace {

/// Nothing if what the transaction did to the ranking cannot be told.
std::optional<std::vector<MemberChange>> changes_in(const changes::CommittedRows& transaction,
                                                    const policy::Ranking& ranking) {
  if (!transaction.hidden.empty() || !transaction.catalog) return std::nullopt;
  const RankedTable ranked = RankedTable::of(ranking, *transaction.catalog);
  std::vector<MemberChange> changes;
  for (const changes::RowChange& row : transaction.rows) {
    if (row.table != ranked.table) continue;
    if (!ranked.fault.empty()) return std::nullopt;
    std::optional<MemberChange> before, after;
    if (!row.before.empty()) before = ranked.change_for(row.before);
    if (!row.after.empty()) after = ranked.change_for(row.after);
    if (before == after) continue;
    if (before && (!after || before->group != after->group || before->member != after->member))
      changes.push_back({std::move(before->group), std::move(before->member), std::nullopt});
    if (after) changes.push_back(std::move(*after));
  }
  return changes;
}

}  // namespace

Backlog::Backlog(policy::Ranking ranking, std::function<void()> on_news)
    : ranking_(std::move(ranking)), on_news_(std::move(on_news)) {}

void Backlog::on_start(cache::Stamp from) {
  {
    const std::lock_guard lock(mutex_);
    changes_.clear();
    status_ = {.life = from.life, .from = from.position, .latest = from.position, .news = status_.news + 1};
  }
  if (on_news_) on_news_();
}

void Backlog::on_transaction(std::shared_ptr<const changes::CommittedRows> transaction) {
  auto changes = changes_in(*transaction, ranking_);
  if (changes && changes->empty()) return;
  const cache::Position position = transaction->position;
  {
    const std::lock_guard lock(mutex_);
    status_.latest = std::max(status_.latest, position);
    ++status_.news;
    if (changes) {
      for (MemberChange& change : *changes) changes_.emplace_back(position, std::move(change));
      while (changes_.size() > max_changes) drop_front_through(changes_.front().first);
    } else {
      status_.hidden = position;
      drop_front_through(position);
    }
  }
  if (on_news_) on_news_();
}

Backlog::Status Backlog::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

std::optional<std::vector<MemberChange>> Backlog::between(cache::Stamp from, cache::Position to) const {
  const std::lock_guard lock(mutex_);
  if (from.life != status_.life || from.position < status_.from) return std::nullopt;
  std::vector<MemberChange> found;
  for (const auto& [position, change] : changes_) {
    if (position > to) break;
    if (position > from.position) found.push_back(change);
  }
  return found;
}

void Backlog::drop_through(cache::Stamp stamp) {
  const std::lock_guard lock(mutex_);
  if (stamp.life == status_.life) drop_front_through(stamp.position);
}

void Backlog::drop_front_through(cache::Position position) {
  for (; !changes_.empty() && changes_.front().first <= position; changes_.pop_front())
    status_.from = changes_.front().first;
  status_.from = std::max(status_.from, status_.hidden);
}

}  // namespace rowstash::ranking
