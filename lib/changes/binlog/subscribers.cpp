#include "changes/binlog/subscribers.hpp"

#include <algorithm>

namespace rowstash::changes {

bool Subscribers::Subscription::names(const sql::TableName& table) const {
  return tables && std::ranges::find(*tables, table) != tables->end();
}

void Subscribers::add(RowSubscriber& subscriber, std::vector<sql::TableName> tables) {
  // The rows that have been gathered so far may lack their long values.
  for (const sql::TableName& table : tables)
    if (pending_.contains(table) && !is_named(table)) hide(table);
  subscriptions_.push_back({&subscriber, std::move(tables)});
}

void Subscribers::remove(const RowSubscriber& subscriber) {
  std::erase_if(subscriptions_, [&](const Subscription& each) { return each.subscriber == &subscriber; });
}

void Subscribers::start(cache::Stamp from, bool midway) {
  if (!midway) abandon();
  for (const auto& each : subscriptions_) each.subscriber->on_start(from);
}

bool Subscribers::is_named(const sql::TableName& table) const {
  return std::ranges::any_of(subscriptions_, [&](const Subscription& each) { return each.names(table); });
}

bool Subscribers::want(const sql::TableName& table) const {
  const auto found = pending_.find(table);
  return is_named(table) && (found == pending_.end() || !found->second.is_hidden());
}

bool Subscribers::concerned_by(const sql::Writes& writes) const {
  const sql::RedefinedNames redefined(writes.redefined, true);
  const auto is_changed = [&](const sql::TableName& table) {
    return writes.everything || std::ranges::count(writes.tables, table) > 0 || redefined.has_table(table);
  };
  return std::ranges::any_of(subscriptions_, [&](const Subscription& each) {
    return each.tables && std::ranges::any_of(*each.tables, is_changed);
  });
}

void Subscribers::add_row(const sql::CatalogPtr& catalog, const sql::Table& table,
                          const cache::RowChange& row) {
  const auto [place, is_new] = pending_.try_emplace(table.name, table.name);
  cache::TableChange& change = place->second;
  if (!is_new && (change.is_hidden() || &change.table() != &table)) return hide(table.name);
  const bool is_whole = std::ranges::any_of(subscriptions_, [&](const Subscription& each) {
    return each.names(table.name) || each.subscriber->wants_long_values(table.name);
  });
  std::size_t size = 0;
  for (const auto image : {row.before, row.after})
    for (const cache::ImageCell& cell : image) size += cell.bytes.size();
  if (is_whole && change.bytes() + size > max_transaction_bytes) return hide(table.name);

  bytes_ -= change.bytes();
  change.add(catalog, table, row, is_whole ? size : cache::History::longest_value);
  bytes_ += change.bytes();
  while (bytes_ > max_transaction_bytes)
    hide(std::ranges::max_element(pending_, {}, [](const auto& each) { return each.second.bytes(); })->first);
}

void Subscribers::hide(const sql::TableName& table) {
  cache::TableChange& change = pending_.try_emplace(table, table).first->second;
  bytes_ -= change.bytes();
  change.hide();
}

void Subscribers::hide_rows() {
  for (auto& each : pending_) each.second.hide();
  bytes_ = 0;
}

void Subscribers::drop_prepared(const sql::Catalog* catalog) {
  hide_rows();
  std::erase_if(pending_, [&](const auto& each) {
    const sql::Table* table =
        catalog != nullptr ? catalog->table(each.first.schema, each.first.name) : nullptr;
    return table != nullptr && table->engine == "InnoDB";
  });
}

void Subscribers::finish(cache::Position position) {
  for (const Subscription& each : subscriptions_) {
    cache::CommittedRows transaction{.position = position, .hides_all = hides_all_};
    for (const auto& [name, change] : pending_)
      if (!each.tables || each.names(name)) transaction.tables.push_back(&change);
    if (hides_all_ || !transaction.tables.empty()) each.subscriber->on_transaction(transaction);
  }
  abandon();
}

void Subscribers::abandon() {
  pending_.clear();
  bytes_ = 0;
  hides_all_ = false;
}

}  // namespace rowstash::changes
