#include "rows/loading.hpp"

namespace rowstash::rows {
namespace {

using LoadRefusal = Earnings::Refusal;

constexpr std::size_t first_portion = 500, largest_portion = 2000, portion_bytes = 512 << 10;
constexpr std::chrono::seconds patience_for_stamp{2};

}  // namespace

Loading::Loading(Store& store, Earnings& earnings, const cache::Ledger& ledger, LoadOrder order,
                 cache::Time now)
    : store_(store), earnings_(earnings), ledger_(ledger), order_(std::move(order)), began_(now) {
  const Ref<const TableRows> held = store.find(order_.columns.table->name);
  for (const KeyValue& set : order_.sets) order_.columns.indexed[set.column] = true;
  const bool is_whole = order_.sets.empty();
  replaces_ = is_whole || !held || held->is_whole() || now >= held->loaded + order_.ttl ||
              !held->layout().columns.has_all_read(order_.columns) ||
              !held->layout().columns.has_all_indexed(order_.columns);
  rows_ = new TableRows(replaces_ ? std::make_shared<const Layout>(order_.columns) : held->shared_layout(),
                        is_whole, order_.record);
  told_ = store.begin_load(rows_->shared_layout());
}

Loading::~Loading() {
  if (!has_ended_) refuse(LoadRefusal::failed, began_);
}

Loading::State Loading::end() {
  store_.abandon_load();
  has_ended_ = true;
  return State::ended;
}

Loading::State Loading::refuse(LoadRefusal why, cache::Time now) {
  earnings_.on_refused(order_, why, now);
  return end();
}

// The store keeps no change up to `told_` for this load, so all of those must be visible to its statements.
Loading::State Loading::on_stamp(const std::function<sql::CatalogPtr()>& catalog, cache::Time now) {
  rows_->since = ledger_.stamp();
  const sql::CatalogPtr present = catalog();
  const sql::Table& table = layout().table();
  const sql::Table* const defined = present ? present->table(table.name.schema, table.name.name) : nullptr;
  if (rows_->since.life != told_.life || defined == nullptr || *defined != table) return end();
  if (rows_->since.position < told_.position || !rows_->stands(ledger_))
    return now < began_ + patience_for_stamp ? State::awaiting_stamp : refuse(LoadRefusal::failed, now);
  rows_->changed = rows_->since.position;
  rows_->loaded = now;
  rows_->expires = now + order_.ttl;
  if (!order_.sets.empty()) return layout().key != nullptr ? next_set(now) : refuse(LoadRefusal::no_key, now);
  portion_.limit = layout().key != nullptr ? first_portion : 1;
  return State::reading;
}

Loading::State Loading::next_set(cache::Time now) {
  if (sets_begun_ == order_.sets.size()) return State::syncing_log;
  portion_ = {.set = &order_.sets[sets_begun_++], .limit = largest_set + 1};
  rows_->add_set(*portion_.set, now);
  return State::reading;
}

bool Loading::make_room(std::size_t bytes) {
  const std::int64_t kept_worth = replaces_ ? order_.record->worth.load() : 0;
  if (!store_.make_room(layout().table().name,
                        {bytes, order_.credit.count() + kept_worth, order_.missed_since, replaces_}))
    return false;
  room_ = bytes;
  store_.tidy(began_);
  return true;
}

bool Loading::add(const RowRef& row) {
  const KeyValue* const set = portion_.set;
  const auto has_its_key = [&] {
    const sql::ColumnType& type = layout().table().columns[set->column].type;
    return row->key(layout().places[set->column], type) == key_of(set->value, type);
  };
  if (!row || (set != nullptr && (in_portion_ == largest_set || !has_its_key()))) {
    refusal_ = LoadRefusal::no_key;
    return false;
  }
  rows_->put(row);
  last_ = row;
  ++in_portion_;
  // It claims a little more than it has, so that it need not ask for each row.
  const std::size_t bytes = rows_->bytes();
  if (bytes > room_ && !make_room(bytes + std::min(bytes / 8, store_.capacity() / 64)) && !make_room(bytes))
    refusal_ = LoadRefusal::no_room;
  return !refusal_;
}

Loading::State Loading::on_read(cache::Time now) {
  const bool is_first = !portion_.after;
  // The size of a table that does not fit decides whether it is ever tried again.
  if (refusal_ == LoadRefusal::no_room && portion_.set == nullptr && is_first) return State::estimating;
  if (refusal_) return refuse(*refusal_, now);
  const bool was_full = std::exchange(in_portion_, 0) == portion_.limit;
  if (portion_.set != nullptr) return next_set(now);
  if (!was_full) return State::syncing_log;
  portion_.after = last_;
  portion_.limit =
      std::clamp<std::size_t>(portion_bytes * rows_->size() / rows_->bytes(), 16, largest_portion);
  return is_first ? State::estimating : State::reading;
}

Loading::State Loading::on_estimate(std::uint64_t rows, cache::Time now) {
  rows = std::max<std::uint64_t>(rows, rows_->size());
  const TableSize size{rows, rows_->bytes() / rows_->size() * rows};
  if (!earnings_.affords(order_, size, now)) return end();
  return !refusal_ && make_room(std::max<std::size_t>(size.bytes, room_)) ? State::awaiting_turn
                                                                          : refuse(LoadRefusal::no_room, now);
}

Loading::State Loading::on_turn(bool is_ours, cache::Time now) {
  if (is_ours) return State::reading;
  earnings_.put_off(order_, now);
  return end();
}

Loading::State Loading::on_synced(bool synced, cache::Time now) {
  const TableSize size{rows_->size(), rows_->bytes()};
  if (!make_room(size.bytes)) return refuse(LoadRefusal::no_room, now);
  // Rows that are loaded unearned are not dropped for the writes that they cost.
  constexpr std::int64_t unearned_worth = 60'000'000;
  TableRecord& record = *order_.record;
  record.worth =
      std::max<std::int64_t>(record.worth, order_.is_unearned ? unearned_worth : 0) + order_.credit.count();
  if (!synced || !store_.finish_load(rows_, replaces_)) return refuse(LoadRefusal::failed, now);
  earnings_.on_loaded(order_, size);
  return end();
}

}  // namespace rowstash::rows
