#include "engine/replicas.hpp"

#include "sql/text.hpp"

namespace rowstash::engine {
namespace {

/// A write may spell a name in another case than the catalog does.
sql::TableName folded(const sql::TableName& table) {
  return {sql::lower(table.schema), sql::lower(table.name)};
}

}  // namespace

void Replica::publish(cache::Moment applied, cache::Time asked) {
  const std::lock_guard lock(mutex_);
  applied_ = applied;
  asked_ = asked;
}

cache::Moment Replica::applied(std::string_view user, cache::Time now) const {
  constexpr std::chrono::milliseconds resting(500);
  const std::lock_guard lock(mutex_);
  const auto failure = failed_.find(user);
  const bool rests = failure != failed_.end() && now < failure->second + resting;
  return rests || now >= asked_ + trusted_for ? cache::Moment() : applied_;
}

bool Replica::rest(std::string_view user, cache::Time now) {
  const std::lock_guard lock(mutex_);
  const auto [place, is_first] = failed_.try_emplace(std::string(user), now);
  return is_first || now > std::exchange(place->second, now) + std::chrono::minutes(1);
}

void Replicas::note_unlogged(const sql::Writes& writes) {
  if (hosts.empty()) return;
  const std::lock_guard lock(mutex_);
  if (writes.everything || unlogged_.size() + writes.tables.size() > most_unlogged) is_all_unlogged_ = true;
  for (const sql::TableName& table : writes.tables)
    if (!is_all_unlogged_) unlogged_.insert(folded(table));
  has_unlogged_ = true;
}

bool Replicas::lack_writes_to(std::span<const sql::TableName> tables) const {
  if (!has_unlogged_) return false;
  const std::lock_guard lock(mutex_);
  return is_all_unlogged_ ||
         std::ranges::any_of(tables, [this](const auto& table) { return unlogged_.contains(folded(table)); });
}

}  // namespace rowstash::engine
