#include "changes/binlog/subscribers.hpp"

#include <algorithm>
#include <utility>

namespace rowstash::changes {
namespace {

bool lists(const std::vector<sql::TableName>& tables, const sql::TableName& table) {
  return std::find(tables.begin(), tables.end(), table) != tables.end();
}

}  // namespace

bool Subscribers::Subscription::wants(const sql::TableName& table) const {
  return lists(tables, table) && !lists(pending.hidden, table);
}

void Subscribers::Subscription::hide(const sql::TableName& table) {
  if (!wants(table)) return;
  pending.hidden.push_back(table);
  std::erase_if(pending.rows, [&](const RowChange& row) { return row.table->name == table; });
}

void Subscribers::Subscription::hide_all() {
  take();
  pending.hidden = tables;
}

void Subscribers::Subscription::hide_rows() {
  while (!pending.rows.empty()) hide(pending.rows.front().table->name);
  bytes = 0;
}

CommittedRows Subscribers::Subscription::take() {
  bytes = 0;
  return std::exchange(pending, {});
}

void Subscribers::add(RowSubscriber& subscriber, std::vector<sql::TableName> tables, bool midway) {
  subscriptions_.push_back({&subscriber, std::move(tables), {}});
  if (midway) subscriptions_.back().hide_all();
}

void Subscribers::remove(const RowSubscriber& subscriber) {
  std::erase_if(subscriptions_, [&](const Subscription& each) { return each.subscriber == &subscriber; });
}

void Subscribers::start(cache::Stamp from, bool midway) {
  if (!midway) abandon();
  for (const auto& each : subscriptions_) each.subscriber->on_start(from);
}

bool Subscribers::want(const sql::TableName& table) const {
  return std::any_of(subscriptions_.begin(), subscriptions_.end(),
                     [&](const Subscription& each) { return each.wants(table); });
}

bool Subscribers::concerned_by(const sql::Writes& writes) const {
  const sql::RedefinedNames redefined(writes.redefined, true);
  const auto is_changed = [&](const sql::TableName& table) {
    return writes.everything || lists(writes.tables, table) || redefined.has_table(table);
  };
  return std::ranges::any_of(
      subscriptions_, [&](const Subscription& each) { return std::ranges::any_of(each.tables, is_changed); });
}

void Subscribers::add_row(const sql::CatalogPtr& catalog, const RowChange& row) {
  std::size_t bytes = sizeof row;
  bool partial = false;
  for (const auto* const image : {&row.before, &row.after}) {
    for (const auto& value : *image) {
      bytes += sizeof value + value.text.size();
      partial |= value.kind == sql::Value::Kind::unknown;
    }
  }
  if (partial) return hide(row.table->name);
  for (auto& each : subscriptions_) {
    if (!each.wants(row.table->name)) continue;
    each.pending.catalog = catalog;
    each.pending.rows.push_back(row);
    each.bytes += bytes;
    if (each.bytes > max_transaction_bytes) each.hide_rows();
  }
}

void Subscribers::hide(const sql::TableName& table) {
  for (auto& each : subscriptions_) each.hide(table);
}

void Subscribers::hide_all() {
  for (auto& each : subscriptions_) each.hide_all();
}

void Subscribers::hide_rows() {
  for (auto& each : subscriptions_) each.hide_rows();
}

void Subscribers::finish(cache::Position position) {
  for (auto& each : subscriptions_) {
    auto transaction = each.take();
    if (transaction.rows.empty() && transaction.hidden.empty()) continue;
    transaction.position = position;
    each.subscriber->on_transaction(std::make_shared<const CommittedRows>(std::move(transaction)));
  }
}

void Subscribers::abandon() {
  for (auto& each : subscriptions_) each.take();
}

}  // namespace rowstash::changes
