#include "changes/invalidation.hpp"

#include <algorithm>
#include <random>

#include "cache/tags.hpp"

namespace rowstash::changes {
namespace {

void tidy(Invalidation& change) {
  auto& tags = change.tags;
  std::sort(tags.begin(), tags.end());
  tags.erase(std::unique(tags.begin(), tags.end()), tags.end());
  change.everything |= change.definitions || change.privileges || tags.size() > Invalidation::max_tags;
  if (change.everything) tags.clear();
}

}  // namespace

Invalidation Invalidation::of(const sql::Writes& writes, cache::Stamp known) {
  Invalidation change{{}, writes.everything, writes.definitions, writes.privileges, known};
  for (const auto& table : writes.tables) {
    change.tags.push_back(cache::table_tag(table));
    change.tags.push_back(cache::bulk_tag(table));
  }
  tidy(change);
  return change;
}

void Invalidation::add(const Invalidation& more) {
  if (more.empty()) return;
  if (empty()) known = more.known;
  tags.insert(tags.end(), more.tags.begin(), more.tags.end());
  everything |= more.everything || more.known.life != known.life;
  definitions |= more.definitions;
  privileges |= more.privileges;
  known.position = std::min(known.position, more.known.position);
  tidy(*this);
}

// A byte each for everything, definitions and privileges; then the known life and position, and each tag.
std::string Invalidation::encode() const {
  std::string bytes;
  for (const bool flag : {everything, definitions, privileges}) wire::put_fixed(bytes, flag ? 1 : 0, 1);
  wire::put_fixed(bytes, known.life, 8);
  wire::put_fixed(bytes, known.position, 8);
  for (const auto tag : tags) wire::put_fixed(bytes, tag, 8);
  return bytes;
}

Invalidation Invalidation::decode(std::string_view bytes) {
  wire::Reader in(bytes);
  Invalidation change{{}, in.u8() != 0, in.u8() != 0, in.u8() != 0, {in.u64(), in.u64()}};
  while (!in.empty()) change.tags.push_back(in.u64());
  tidy(change);
  return in.ok() ? change : unknown();
}

sql::Writes writes_to(const std::optional<sql::TableName>& table) {
  sql::Writes writes;
  writes.everything = !table;
  if (table) writes.tables.push_back(*table);
  return writes;
}

cache::Life random_life() {
  std::random_device source;
  return std::uniform_int_distribution<cache::Life>(1)(source);
}

void Publisher::begin_life(cache::Stamp from) {
  catalog_.retire();
  ledger_.begin_life(from.life, from.position);
  ledger_.set_visible(from.position);
  catalog_.reload();
  at_ = from;
  definitions_at_ = from.position;
}

void Publisher::publish(const Invalidation& change) {
  const auto position = ++at_.position;
  const bool outdated = change.known.life != at_.life || change.known.position < definitions_at_;
  if (change.privileges) ledger_.note_privilege_change(cache::Clock::now());
  if (change.definitions) catalog_.retire();
  if (change.everything || outdated) ledger_.touch_everything(position);
  for (const auto tag : change.tags) ledger_.touch(tag, position);
  ledger_.set_visible(position);
  if (change.definitions) {
    definitions_at_ = position;
    catalog_.reload();
  }
}

}  // namespace rowstash::changes
