#include "rows/store.hpp"

namespace rowstash::rows {
namespace {

/// Nothing if the rows can no longer be told. Without `held`, no cascade is known to spare them.
std::optional<std::vector<RowEdit>> edits_of(const cache::TableChange& change, const Layout& layout,
                                             const TableRows* held) {
  if (change.is_hidden() || change.table().columns.size() != layout.places.size()) return std::nullopt;
  std::vector<RowEdit> edits;
  Row::Builder builder(layout);
  bool is_known = true;
  change.for_each_row([&](const cache::RowChange& row) {
    if (row.is_cascade) {
      is_known = is_known && held != nullptr && edits.empty() && held->is_spared_by(row);
      return;
    }
    std::optional<RowEdit> edit = is_known ? RowEdit::of(row, layout, builder) : std::nullopt;
    is_known = edit.has_value();
    if (edit && (edit->before || edit->after)) edits.push_back(std::move(*edit));
  });
  return is_known ? std::optional(std::move(edits)) : std::nullopt;
}

double worth_by_size(std::int64_t worth, std::size_t bytes) {
  return static_cast<double>(worth) / static_cast<double>(bytes + 1);
}

double worth_by_size(const TableRows& rows) {
  return worth_by_size(rows.record().worth.load(), rows.bytes());
}

}  // namespace

Snapshot Store::snapshot(std::span<const Columns> tables) const {
  Snapshot found(tables.size());
  {
    const std::lock_guard lock(reading_);
    for (std::size_t i = 0; i < tables.size(); ++i)
      if (const auto held = tables_.find(tables[i].table->name); held != tables_.end())
        found[i] = held->second;
  }
  for (std::size_t i = 0; i < tables.size(); ++i)
    if (found[i] && !(found[i]->stands(ledger_) && found[i]->layout().columns.has_all_read(tables[i])))
      found[i].reset();
  return found;
}

Ref<const TableRows> Store::find(const sql::TableName& table) const {
  const std::lock_guard lock(reading_);
  const auto held = tables_.find(table);
  return held != tables_.end() && held->second->stands(ledger_) ? held->second : nullptr;
}

Snapshot Store::all() const {
  const std::lock_guard lock(reading_);
  Snapshot found;
  for (const auto& [name, rows] : tables_)
    if (rows->stands(ledger_)) found.emplace_back(rows);
  return found;
}

void Store::on_start(cache::Stamp from) {
  const std::lock_guard lock(writing_);
  told_ = from;
  if (backlog_) backlog_->is_broken = true;
  while (!tables_.empty()) remove(tables_.begin(), false);
}

bool Store::follows(const sql::TableName& table) const {
  const std::lock_guard lock(writing_);
  return tables_.contains(table) || (backlog_ && backlog_->layout->table().name == table);
}

void Store::on_transaction(const cache::CommittedRows& transaction) {
  const std::lock_guard lock(writing_);
  told_.position = transaction.position;
  if (transaction.hides_all && backlog_) backlog_->is_broken = true;
  while (transaction.hides_all && !tables_.empty()) remove(tables_.begin(), true);
  boost::container::small_vector<Edited, 4> edited;
  for (const cache::TableChange* change : transaction.tables) {
    if (backlog_ && backlog_->layout->table().name == change->name())
      keep_for_load(*change, transaction.position);
    const auto table = tables_.find(change->name());
    if (table == tables_.end()) continue;
    std::optional<std::vector<RowEdit>> edits =
        edits_of(*change, table->second->layout(), table->second.get());
    if (!edits)
      remove(table, true);
    else if (!edits->empty())
      edited.push_back({table, std::move(*edits)});
  }
  if (edited.empty()) return;
  apply({edited.data(), edited.size()}, transaction.position);
  while (bytes_ + claimed_ > capacity_ && !tables_.empty()) remove(least_useful_first().front(), true);
}

void Store::keep_for_load(const cache::TableChange& change, cache::Position position) {
  Backlog& backlog = *backlog_;
  std::optional<std::vector<RowEdit>> edits =
      backlog.is_broken ? std::nullopt : edits_of(change, *backlog.layout, nullptr);
  backlog.is_broken = !edits || backlog.bytes > most_backlog;
  if (backlog.is_broken) return;
  backlog.last = position;
  for (RowEdit& edit : *edits) {
    backlog.bytes += 64 + (edit.after ? edit.after->bytes() : 0);
    backlog.edits.push_back(std::move(edit));
  }
}

// Readers see all of a transaction or none of it. Unless it is small and no reader has its tables, it is
// applied to copies, which then take their places.
void Store::apply(std::span<Edited> tables, cache::Position position) {
  constexpr std::size_t few_edits = 32;
  std::unique_lock lock(reading_);
  const bool is_in_place = std::ranges::all_of(tables, [](const Edited& each) {
    return each.edits.size() <= few_edits && !each.table->second->is_shared();
  });
  if (!is_in_place) lock.unlock();
  Snapshot replaced;
  boost::container::small_vector<Ref<TableRows>, 4> results;
  for (const Edited& each : tables) {
    const Ref<TableRows>& present = each.table->second;
    Ref<TableRows> rows = is_in_place ? present : Ref<TableRows>(new TableRows(*present));
    const std::size_t before = present->bytes();
    const bool is_known =
        std::ranges::all_of(each.edits, [&](const RowEdit& edit) { return rows->apply(edit); });
    rows->changed = position;
    rows->record().worth -= upkeep.count() * std::ssize(each.edits);
    bytes_ += (is_known ? rows->bytes() : 0) - before;
    if (!is_known) dropped_.push_back(std::exchange(rows, nullptr));
    results.push_back(std::move(rows));
  }
  if (!is_in_place) lock.lock();
  for (std::size_t i = 0; i < tables.size(); ++i) {
    replaced.emplace_back(std::exchange(tables[i].table->second, results[i]));
    if (results[i]) continue;
    replaced.back()->record().was_lost = true;
    tables_.erase(tables[i].table);
  }
  lock.unlock();
}

void Store::remove(Tables::iterator table, bool is_loss) {
  bytes_ -= table->second->bytes();
  if (is_loss) table->second->record().was_lost = true;
  dropped_.push_back(table->second);
  const std::lock_guard lock(reading_);
  tables_.erase(table);
}

void Store::install(const sql::TableName& table, Ref<TableRows> rows) {
  bytes_ += rows->bytes();
  {
    const std::lock_guard lock(reading_);
    tables_[table].swap(rows);
  }
  if (!rows) return;
  bytes_ -= rows->bytes();
  dropped_.push_back(std::move(rows));
}

void Store::drop(const sql::TableName& table) {
  const std::lock_guard lock(writing_);
  if (backlog_ && backlog_->layout->table().name == table) backlog_->is_broken = true;
  if (const auto held = tables_.find(table); held != tables_.end()) remove(held, false);
}

void Store::tidy(cache::Time now) {
  std::vector<Ref<TableRows>> freed;
  const std::lock_guard lock(writing_);
  for (auto table = tables_.begin(); table != tables_.end();) {
    const TableRows& rows = *table->second;
    const bool is_too_busy = rows.record().worth < 0;
    if (is_too_busy || now >= rows.expires || !rows.stands(ledger_))
      remove(table++, is_too_busy);
    else
      ++table;
  }
  for (Ref<TableRows>& rows : dropped_)
    if (!rows->is_shared()) freed.push_back(std::move(rows));
  std::erase(dropped_, nullptr);
}

std::vector<Store::Tables::iterator> Store::least_useful_first() {
  std::multimap<double, Tables::iterator> by_worth;
  for (auto table = tables_.begin(); table != tables_.end(); ++table)
    by_worth.emplace(worth_by_size(*table->second), table);
  std::vector<Tables::iterator> sorted;
  sorted.reserve(by_worth.size());
  for (const auto& [worth, table] : by_worth) sorted.push_back(table);
  return sorted;
}

cache::Stamp Store::begin_load(std::shared_ptr<const Layout> layout) {
  const std::lock_guard lock(writing_);
  backlog_ = Backlog{std::move(layout)};
  return told_;
}

// Rows must be worth twice as much as those that they displace, or two tables could keep displacing each
// other.
bool Store::make_room(const sql::TableName& table, const Claim& claim) {
  if (claim.bytes > capacity_) return false;
  if (!claim.replaces && bytes_ + claim.bytes > capacity_ &&
      shed_sets(table, claim.missed_since, claim.bytes))
    return true;
  const std::lock_guard lock(writing_);
  std::vector<Tables::iterator> victims;
  std::size_t kept = bytes_;
  const auto consider = [&](Tables::iterator other) {
    if (kept + claim.bytes <= capacity_) return;
    victims.push_back(other);
    kept -= other->second->bytes();
  };
  const auto own = tables_.find(table);
  if (claim.replaces && own != tables_.end()) consider(own);
  if (kept + claim.bytes > capacity_) {
    for (const auto other : least_useful_first())
      if (other != own && 2 * worth_by_size(*other->second) < worth_by_size(claim.worth, claim.bytes))
        consider(other);
  }
  if (kept + claim.bytes > capacity_) return false;
  for (const auto victim : victims) remove(victim, victim != own);
  claimed_ = claim.bytes;
  return true;
}

/// Removes the table's sets that have been unused for longest, a few at a time. True if `wanted` bytes then
/// fit.
bool Store::shed_sets(const sql::TableName& table, cache::Time unused_since, std::size_t wanted) {
  constexpr std::size_t at_a_time = 64;
  std::multimap<cache::Time, Ordered<RowSet>::Item> unused;
  if (const Ref<const TableRows> seen = find(table)) {
    seen->sets().for_each(null_key, no_key, [&](const Ordered<RowSet>::Item& set) {
      if (const cache::Time used = set.held->used.load(); used < unused_since) unused.emplace(used, set);
      return true;
    });
  }
  // It frees some more, so that the next loads need not look through the sets again.
  for (auto next = unused.begin(); next != unused.end() && bytes_ + wanted + capacity_ / 16 > capacity_;) {
    const std::lock_guard lock(writing_);
    const auto held = tables_.find(table);
    if (held == tables_.end()) break;
    Ref<TableRows> rows(new TableRows(*held->second));
    for (std::size_t i = 0; i < at_a_time && next != unused.end(); ++i) rows->remove_set(next++->second);
    install(table, std::move(rows));
  }
  const std::lock_guard lock(writing_);
  if (bytes_ + wanted > capacity_) return false;
  claimed_ = wanted;
  return true;
}

/// Unless it `is_last`, the feed goes on meanwhile.
bool Store::catch_up(TableRows& loaded, std::unique_lock<std::mutex>& writing, bool is_last) {
  if (!backlog_ || backlog_->is_broken) return false;
  const std::vector<RowEdit> edits = std::exchange(backlog_->edits, {});
  loaded.changed = std::max(loaded.changed, backlog_->last);
  if (!is_last) writing.unlock();
  const bool is_known = std::ranges::all_of(edits, [&](const RowEdit& edit) { return loaded.apply(edit); });
  if (!is_last) writing.lock();
  return is_known;
}

bool Store::finish_load(Ref<TableRows> loaded, bool replaces) {
  std::unique_lock lock(writing_);
  if (!catch_up(*loaded, lock, false) || !catch_up(*loaded, lock, true) || !loaded->stands(ledger_))
    return false;
  const sql::TableName name = loaded->layout().table().name;
  const auto held = tables_.find(name);
  if (!replaces && held != tables_.end() && held->second->stands(ledger_)) {
    Ref<TableRows> both(new TableRows(*held->second));
    both->add(*loaded);
    loaded = std::move(both);
  }
  install(name, std::move(loaded));
  backlog_.reset();
  claimed_ = 0;
  return true;
}

void Store::abandon_load() {
  std::optional<Backlog> freed;
  const std::lock_guard lock(writing_);
  backlog_.swap(freed);
  claimed_ = 0;
}

}  // namespace rowstash::rows
