#include "proxy/reads.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "proxy/lookup.hpp"
#include "proxy/relay.hpp"

namespace rowstash::proxy {
namespace {

using cache::Clock;

void remember_count(Conversation& c, const session::Shape& shape, const cache::EntryPtr& entry,
                    const policy::Policy& policy, bool was_hit) {
  if (shape.counts_rows)
    c.counted = {entry, policy.layout, was_hit};
  else
    c.counted.entry.reset();
}

/// Rows may come in any order that the statement allows.
bool same_rows(const wire::ResultSet& one, const wire::ResultSet& other) {
  const auto sorted = [](const wire::ResultSet& result) {
    std::vector<std::string_view> rows;
    wire::for_each_payload(result.rows, [&](std::string_view row) { rows.push_back(row); });
    std::sort(rows.begin(), rows.end());
    return rows;
  };
  return one.column_count == other.column_count && sorted(one) == sorted(other);
}

io::Task<> report_difference(Conversation& c, const cache::Entry& hit, const session::Shape& shape) {
  const bool synced = co_await c.services.log->sync();
  if (!synced || !c.services.ledger.fresh(hit.stamp, hit.tags)) co_return;
  constexpr std::size_t shown = 500;
  ++c.worker.counters.mismatches;
  spdlog::warn("verify: the server's answer differs from the cache's, and no write explains it: {}",
               fmt::format("{:?}", std::string_view(shape.text).substr(0, shown)));
}

io::Task<> send_hit(Conversation& c, session::Shape& shape, cache::EntryPtr entry, Tier tier) {
  const std::uint16_t status = c.note_hit(shape, entry->result, entry->cost, tier);
  if (c.passed_on_by != 0) co_await tell_shortcuts(c, c.session.settled());
  co_await c.link.send_result(entry->result, status);
  c.worker.counters.hit_latency.record(Clock::now() - c.arrived);
}

/// `hit` is what the cache would have answered, if this is to verify it.
io::Task<> read_and_fill(Conversation& c, const shortcut::Read& read, Lookup& lookup, cache::EntryPtr hit) {
  cache::EntryPtr filled;
  const auto take = [&](std::optional<wire::ResultSet> result, bool too_large) {
    if (result)
      filled = lookup.fill(std::move(*result));
    else
      lookup.give_up(too_large);
  };
  const Keep keep{c.worker.config().cache.max_result, std::ref(take)};
  co_await lookup.before_read();
  co_await relay(c, &keep);
  remember_count(c, *read.shape, filled, read.policy, false);
  count_relayed(c, *read.shape, hit ? session::reason::verified.code : lookup.reason().code);
  if (!hit || !filled) co_return;
  ++c.worker.counters.verified;
  if (!same_rows(hit->result, filled->result)) co_await report_difference(c, *hit, *read.shape);
}

io::Task<> answer_read(Conversation& c, const shortcut::Read& read, bool may_be_quick) {
  const std::uint64_t setup_version = c.worker.setup_version();
  Lookup lookup(c, read);
  cache::EntryPtr entry = co_await lookup.find();
  if (entry) read.shape->credit.on_hit();
  if (entry && !c.verifying) {
    const bool notes_hold = setup_version == c.worker.setup_version() &&
                            read.shape->catalog_version == c.worker.shapes.catalog_version();
    if (may_be_quick && notes_hold) c.worker.front.add(lookup.hash(), *entry, {read.shape, read.policy});
    remember_count(c, *read.shape, entry, read.policy, true);
    co_await send_hit(c, *read.shape, std::move(entry), lookup.tier());
  } else if (lookup.killed()) {
    co_await c.link.send_error(interrupted());
  } else if (entry || lookup.wants_fill()) {
    co_await read_and_fill(c, read, lookup, std::move(entry));
  } else {
    co_await relay(c, nullptr);
    count_relayed(c, *read.shape, lookup.reason().code);
  }
}

/// The count belongs to the rows that the client has just had, so it is kept under their key and stamp and
/// is right for as long as they were.
io::Task<> answer_found_rows(Conversation& c, cache::EntryPtr counted, std::string key) {
  const session::ShapePtr shape = c.session.request().shape;
  const policy::Layout layout = c.counted.layout;
  key += counted->key;
  wire::put_fixed(key, counted->stamp.life, 8);
  wire::put_fixed(key, counted->stamp.position, 8);
  const cache::KeyHash hash = cache::hash_key(key);
  // After a miss the server has the count at hand, and only that one is sure to match the rows.
  cache::EntryPtr entry = c.counted.was_hit ? c.services.memory.find(hash, key) : nullptr;
  Tier tier = Tier::memory;
  if (!entry && c.counted.was_hit && c.services.store) {
    entry = co_await c.services.store->read(key, layout, 1);
    tier = Tier::redis;
    if (entry) c.services.memory.insert(hash, entry);
  }
  if (entry && Clock::now() < entry->expires) co_return co_await send_hit(c, *shape, entry, tier);

  const auto take = [&](std::optional<wire::ResultSet> result, bool /*too_large*/) {
    if (!result || !c.services.ledger.fresh(counted->stamp, counted->tags)) return;
    const auto made = std::make_shared<const cache::Entry>(cache::Entry{.key = key,
                                                                        .result = std::move(*result),
                                                                        .stamp = counted->stamp,
                                                                        .created = counted->created,
                                                                        .expires = counted->expires,
                                                                        .arrived = Clock::now()});
    c.services.memory.insert(hash, made);
    if (c.services.store) c.services.store->fill(made, layout);
  };
  const Keep keep{Link::piece_size, std::ref(take)};
  co_await relay(c, &keep);
  count_relayed(c, *shape, session::reason::absent.code);
}

}  // namespace

QuickHit quick_hit(Conversation& c) {
  Worker& worker = c.worker;
  const session::Request& request = c.session.request();
  if (!request.has_key) return {};
  worker.refresh();
  const double verify = worker.config().cache.verify;
  c.verifying = verify > 0 && worker.chance() < verify;
  if (c.verifying || c.passed_on_by != 0 || !c.session.key(request.text, request.parameters, worker.key))
    return {};
  const auto* node = worker.front.find(cache::hash_key(worker.key), worker.key);
  const session::ShapePtr shape = node != nullptr ? node->note.shape.lock() : nullptr;
  if (!shape) return {};

  const cache::Entry& entry = *node->resident->entry;
  const cache::Ledger& ledger = c.services.ledger;
  const session::Terms terms = c.session.terms(*shape, node->note.policy);
  if (terms.no_hit != nullptr || near_expiry(entry, node->note.policy, c.arrived)) return {};
  if (terms.pinned && (ledger.synced() <= std::max(*terms.pinned, entry.arrived) ||
                       !ledger.fresh(terms.snapshot->stamp, entry.tags)))
    return {};
  if (!ledger.current(c.arrived) || !ledger.fresh(entry.stamp, entry.tags)) return {};

  node->resident->mark_used();
  shape->used = true;
  shape->credit.on_hit();
  remember_count(c, *shape, node->resident->entry, node->note.policy, true);
  return {&node->resident->entry, c.note_hit(*shape, entry.result, entry.cost, Tier::memory)};
}

io::Task<> answer_from_cache_or_server(Conversation& c, const policy::Policy& policy, bool may_be_quick) {
  const session::Request& request = c.session.request();
  const session::ShapePtr shape = request.shape;
  const sql::Analysis& analysis = shape->analysis;
  const bool between_read_and_count = !request.runs() || request.command == wire::Command::close;
  const cache::EntryPtr counted = between_read_and_count ? nullptr : std::exchange(c.counted.entry, nullptr);
  std::string_view why;
  if (!request.runs()) {
    // A prepare is always relayed.
  } else if (!analysis.refusal) {
    const std::string_view text = c.key_text();
    if (const auto read = plan_read(c, text, request.scan, request.parameters, shape, policy))
      co_return co_await answer_read(c, *read, may_be_quick && text.size() == request.text.size());
    why = (c.session.settings() != nullptr ? session::reason::prepared : session::reason::no_settings).code;
  } else if (analysis.kind == sql::Kind::found_rows && counted && !c.verifying &&
             c.session.key(c.key_text(), request.parameters, c.worker.key)) {
    co_return co_await answer_found_rows(c, counted, c.worker.key);
  } else if (analysis.kind == sql::Kind::select || analysis.kind == sql::Kind::found_rows) {
    why = analysis.refusal.code;
  }
  co_await relay(c, nullptr);
  count_relayed(c, *shape, why);
}

void count_relayed(Conversation& c, session::Shape& shape, std::string_view code) {
  const auto time = Clock::now() - c.arrived;
  Counters& counters = c.worker.counters;
  counters.server_latency.record(time);
  ++(code.empty() ? counters.other_commands : counters.misses[code]);
  if (!c.session.request().runs()) return;
  ++shape.counts.misses;
  shape.counts.spent += std::chrono::duration_cast<std::chrono::microseconds>(time);
  shape.counts.reason = code.empty() ? shape.analysis.refusal.code : code;
}

}  // namespace rowstash::proxy
