#include "ranking/backlog.hpp"

#include <algorithm>

namespace rowstash::ranking {
namespace {

/// Gives false if what happened to the ranking cannot be told, as when an image lacks one of its columns.
bool add_changes(const cache::TableChange& table, const policy::Ranking& ranking,
                 std::vector<MemberChange>& changes) {
  if (table.is_hidden()) return false;
  const RankedTable ranked = RankedTable::of(ranking, *table.catalog());
  if (ranked.table != &table.table()) return true;
  if (!ranked.fault.empty()) return false;
  const std::vector<std::size_t> used = ranked.columns_used();
  std::vector<sql::Value> values(ranked.table->columns.size());
  bool is_known = true;
  const auto member_in = [&](std::span<const cache::ImageCell> image) -> std::optional<MemberChange> {
    if (image.empty()) return std::nullopt;
    for (const std::size_t column : used) {
      values[column] = image[column].value(ranked.table->columns[column].type);
      is_known = is_known && values[column].kind != sql::Value::Kind::unknown;
    }
    return is_known ? std::optional(ranked.change_for(values)) : std::nullopt;
  };
  table.for_each_row([&](const cache::RowChange& row) {
    is_known = is_known && changes.size() < Backlog::max_changes;
    if (!is_known) return;
    std::optional<MemberChange> before = member_in(row.before), after = member_in(row.after);
    if (before == after) return;
    if (before && (!after || before->group != after->group || before->member != after->member))
      changes.push_back({std::move(before->group), std::move(before->member), std::nullopt});
    if (after) changes.push_back(std::move(*after));
  });
  return is_known;
}

/// Nothing if what the transaction did to the ranking cannot be told.
std::optional<std::vector<MemberChange>> changes_in(const cache::CommittedRows& transaction,
                                                    const policy::Ranking& ranking) {
  if (transaction.hides_all) return std::nullopt;
  std::vector<MemberChange> changes;
  for (const cache::TableChange* table : transaction.tables)
    if (!add_changes(*table, ranking, changes)) return std::nullopt;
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

void Backlog::on_transaction(const cache::CommittedRows& transaction) {
  auto changes = changes_in(transaction, ranking_);
  if (changes && changes->empty()) return;
  const cache::Position position = transaction.position;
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
