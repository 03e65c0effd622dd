#include "changes/invalidation.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <random>

#include "cache/definition_tags.hpp"
#include "cache/tags.hpp"
#include "io/event.hpp"
#include "wire/bytes.hpp"

namespace rowstash::changes {
namespace {

/// A proxy that knows only the format before this one reads these bytes as a change to anything.
constexpr std::string_view format_mark = "\2\2\2";

void bound(sql::Writes& writes) {
  writes.definitions |= writes.redefined.size() > Invalidation::max_names;
  writes.privileges |= writes.accounts.size() > Invalidation::max_names;
  writes.everything |=
      writes.definitions || writes.privileges || writes.tables.size() > Invalidation::max_names;
  if (writes.everything) writes.tables.clear();
  if (writes.definitions) writes.redefined.clear();
  if (writes.privileges) writes.accounts.clear();
  writes.immediate = writes.unlogged = writes.merged = writes.moves_scores = false;
}

void put_name(std::string& bytes, std::uint8_t kind, const sql::TableName& name) {
  wire::put_fixed(bytes, kind, 1);
  wire::put_lenenc_string(bytes, name.schema);
  wire::put_lenenc_string(bytes, name.name);
}

/// The accounts whose connections and stored code a change concerns. Nothing if that is all.
std::optional<std::vector<cache::Tag>> accounts_concerned(const sql::Writes& writes,
                                                          const sql::Catalog* catalog) {
  if (writes.privileges) return std::nullopt;
  static const sql::Accounts withheld;
  std::vector<std::string> names = writes.accounts;
  // Those in doubt may just have been given one of these as a role.
  if (catalog != nullptr)
    names.insert(names.end(), catalog->doubts().accounts.begin(), catalog->doubts().accounts.end());
  const auto all =
      (catalog != nullptr ? catalog->definitions().accounts : withheld).with_holders(std::move(names));
  if (!all) return std::nullopt;
  std::vector<cache::Tag> tags(all->size());
  std::transform(all->begin(), all->end(), tags.begin(), cache::account_tag);
  return tags;
}

void note_flush(cache::Ledger& ledger, FlushCause apparent) {
  const std::optional<FlushCause> cause = ledger.flushes().note(apparent, cache::Clock::now());
  if (!cause) return;
  const cache::Flushes::Words& words = cache::Flushes::words[static_cast<std::size_t>(*cause)];
  spdlog::info("emptied the cache ({}): {}", words.label, words.meaning);
}

}  // namespace

Invalidation Invalidation::of(const sql::Writes& writes, cache::Stamp known,
                              const mysql::CatalogKeeper* catalog) {
  Invalidation change{writes, known};
  if (writes.merged)
    change.writes.add(sql::merged_tables(catalog != nullptr ? catalog->current().catalog.get() : nullptr));
  bound(change.writes);
  return change;
}

void Invalidation::add(const Invalidation& more) {
  if (more.empty()) return;
  if (empty()) known = more.known;
  // Either may have been made after the other had rerouted it.
  const bool crossed = (writes.reroutes() && !more.writes.tables.empty()) ||
                       (more.writes.reroutes() && !writes.tables.empty());
  writes.add(more.writes);
  writes.everything |= crossed || more.known.life != known.life;
  known.position = std::min(known.position, more.known.position);
  bound(writes);
}

// The mark; a byte each for everything, definitions and privileges; the known life and position; the number
// of names; and each name's kind and two parts. The kind is 't' for a written table, 'a' for an account, or
// that of a redefinition.
std::string Invalidation::encode() const {
  std::string bytes(format_mark);
  for (const bool flag : {writes.everything, writes.definitions, writes.privileges})
    wire::put_fixed(bytes, flag ? 1 : 0, 1);
  wire::put_fixed(bytes, known.life, 8);
  wire::put_fixed(bytes, known.position, 8);
  wire::put_fixed(bytes, writes.tables.size() + writes.redefined.size() + writes.accounts.size(), 2);
  for (const auto& table : writes.tables) put_name(bytes, 't', table);
  for (const auto& object : writes.redefined)
    put_name(bytes, static_cast<std::uint8_t>(object.kind), object.name);
  for (const auto& account : writes.accounts) put_name(bytes, 'a', {"", account});
  return bytes;
}

Invalidation Invalidation::decode(std::string_view bytes) {
  using Kind = sql::Redefinition::Kind;
  wire::Reader in(bytes);
  if (in.bytes(format_mark.size()) != format_mark) return unknown();
  Invalidation change{{.everything = in.u8() != 0, .definitions = in.u8() != 0, .privileges = in.u8() != 0},
                      {in.u64(), in.u64()}};
  for (std::size_t count = in.u16(); count > 0 && in.ok(); --count) {
    const auto kind = in.u8();
    sql::TableName name{std::string(in.lenenc_string()), std::string(in.lenenc_string())};
    if (kind == 't')
      change.writes.tables.push_back(std::move(name));
    else if (kind == 'a')
      change.writes.accounts.push_back(std::move(name.name));
    else if (kind <= static_cast<std::uint8_t>(Kind::schema_options))
      change.writes.redefined.push_back({std::move(name), static_cast<Kind>(kind)});
    else
      return unknown();
  }
  bound(change.writes);
  return in.ok() && in.empty() ? change : unknown();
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

void note_new_life(cache::Ledger& ledger, cache::ServerId server, FlushCause apparent) {
  if (ledger.stamp().life != 0)
    note_flush(ledger, server != ledger.server() ? FlushCause::server_move : apparent);
}

// A connection that finds a tag touched must also find its key and its analysis outdated, so those come
// first.
bool note_wide_change(const sql::Writes& writes, cache::Position position, cache::Ledger& ledger,
                      mysql::CatalogKeeper& catalog) {
  bool everything = writes.everything;
  std::vector<cache::Tag> tags;
  const bool grants = writes.privileges || !writes.accounts.empty();
  if (grants) {
    if (auto accounts = accounts_concerned(writes, catalog.current().catalog.get())) {
      tags = std::move(*accounts);
      ledger.privileges().note(tags, cache::Clock::now());
    } else {
      ledger.privileges().note_all(cache::Clock::now());
      everything = true;
    }
  }
  if (grants || writes.defines()) catalog.doubt(writes);
  for (const auto& object : writes.redefined) tags.push_back(cache::definition_tag(object.name));
  for (const auto tag : tags) ledger.touch_definition(tag, position);
  if (everything) {
    ledger.touch_everything(position);
    note_flush(ledger, grants               ? FlushCause::privileges
                       : writes.definitions ? FlushCause::definitions
                                            : FlushCause::statement);
  }
  return grants || writes.defines();
}

io::Task<> await_reload(const sql::Writes& writes, const mysql::CatalogKeeper& catalog) {
  const auto deadline = io::Clock::now() + std::chrono::milliseconds(100);
  const auto is_loading = [&] {
    const auto known = catalog.current().catalog;
    return known && std::ranges::find_first_of(known->doubts().objects, writes.redefined) !=
                        known->doubts().objects.end();
  };
  while (is_loading() && io::Clock::now() < deadline) co_await io::sleep(std::chrono::milliseconds(1));
}

void Publisher::begin_life(cache::Stamp from, cache::ServerId server) {
  note_new_life(ledger_, server, FlushCause::log_gap);
  catalog_.retire();
  ledger_.begin_life(from.life, from.position, server);
  ledger_.set_visible(from.position);
  catalog_.reload();
  at_ = from;
  rerouted_at_ = from.position;
}

void Publisher::publish(const Invalidation& change) {
  const auto position = ++at_.position;
  sql::Writes writes = change.writes;
  if (change.known.life != at_.life || change.known.position < rerouted_at_) {
    writes.everything |= !writes.tables.empty();
    for (auto& object : writes.redefined)
      if (object.kind == sql::Redefinition::Kind::table) object.kind = sql::Redefinition::Kind::rerouted;
  }
  const bool reloads = note_wide_change(writes, position, ledger_, catalog_);
  for (const auto& table : writes.tables) {
    ledger_.touch(cache::table_tag(table), position);
    ledger_.touch(cache::bulk_tag(table), position);
  }
  ledger_.set_visible(position);
  if (change.writes.reroutes()) rerouted_at_ = position;
  if (reloads) catalog_.reload();
}

}  // namespace rowstash::changes
