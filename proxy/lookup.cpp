#include "proxy/lookup.hpp"

#include "cache/tags.hpp"
#include "proxy/stamps.hpp"

namespace rowstash::proxy {

namespace reason = session::reason;
using cache::Clock;
using std::chrono::duration_cast;

std::optional<shortcut::Read> plan_read(const Conversation& conversation, std::string_view text,
                                        const sql::Scan& scan, std::span<const wire::Parameter> parameters,
                                        session::ShapePtr shape, const policy::Policy& policy) {
  std::string& key = conversation.worker.key;
  if (!conversation.session.key(text, parameters, key)) return std::nullopt;
  const session::Prepared* prepared = conversation.session.request().prepared;
  if (prepared != nullptr && prepared->types_changed()) parameters = {};
  auto tags = cache::read_tags(shape->analysis, scan, parameters);
  return shortcut::Read{.key = key, .tags = std::move(tags), .shape = std::move(shape), .policy = policy};
}

Lookup::Lookup(Conversation& conversation, const shortcut::Read& read)
    : c_(conversation),
      services_(conversation.services),
      read_(read),
      terms_(conversation.session.terms(*read.shape, read.policy)),
      hash_(cache::hash_key(read.key)) {}

cache::EntryPtr Lookup::miss(const session::Reason& why, bool fills) {
  reason_ = &why;
  wants_fill_ = fills;
  return nullptr;
}

io::Task<cache::EntryPtr> Lookup::find() {
  const cache::Time now = Clock::now();
  if (read_.policy.ttl.count() == 0) co_return miss(reason::no_ttl, false);
  if (!terms_.may_fill) co_return miss(*terms_.no_hit, false);
  if (!services_.ledger.current(now)) co_return miss(reason::lagging, false);

  cache::EntryPtr entry = services_.memory.find(hash_, read_.key);
  if (entry && !is_fresh(*entry, now)) entry = nullptr;
  const bool due = !entry || near_expiry(*entry, read_.policy, now);
  if (!entry && !is_worth_filling(now))
    co_return miss(*(terms_.no_hit ? terms_.no_hit : &reason::not_reused), false);
  if (terms_.no_hit != nullptr) co_return miss(*terms_.no_hit, due);

  if (due && terms_.may_wait) {
    Flights::Place place = services_.flights.join(hash_);
    if (place.leads)
      led_ = std::move(place.flight);
    else if (!entry)
      entry = co_await from_flight(std::move(place.flight));
    if (led_ && entry) led_->share(entry);
  } else if (!entry) {
    entry = services_.flights.peek(hash_);
    if (entry && !is_fresh(*entry, now)) entry = nullptr;
    if (entry) tier_ = Tier::shared;
  }
  if (services_.store && (led_ || (!entry && !terms_.may_wait))) entry = co_await from_redis();
  if (led_ && due && (!entry || near_expiry(*entry, read_.policy, Clock::now())))
    co_return miss(entry || led_->entry() ? reason::refreshed : *reason_, true);
  led_.reset();
  if (!entry) co_return nullptr;
  const bool serves = terms_.pinned ? false : is_fresh(*entry, Clock::now());
  if (serves) co_return entry;
  const bool equals_snapshot = co_await may_serve(*entry);
  co_return equals_snapshot ? entry : miss(*reason_, false);
}

io::Task<cache::EntryPtr> Lookup::from_flight(std::shared_ptr<Flights::Flight> flight) {
  if (!flight->entry()) {
    const auto event = std::make_shared<io::Event>();
    const Flights::Waiter waiter(services_.flights, c_.server_id, event);
    flight->notify(event);
    c_.link.waiting = event;
    c_.link.server.watch();
    co_await event->wait(Clock::now() + c_.worker.config().cache.max_wait);
    killed_ = waiter.killed();
    if (killed_ || c_.link.server_left()) co_return miss(reason::absent, false);
  }
  cache::EntryPtr entry = flight->entry();
  tier_ = Tier::shared;
  co_return entry&& is_fresh(*entry, Clock::now()) ? entry : nullptr;
}

io::Task<cache::EntryPtr> Lookup::from_redis() {
  const auto entry =
      co_await services_.store->read(read_.key, read_.policy.layout, read_.shape->last_row_count);
  if (!entry) co_return nullptr;
  entry->tags = read_.tags;
  entry->arrived = Clock::now();
  if (!is_fresh(*entry, entry->arrived)) co_return nullptr;
  tier_ = Tier::redis;
  read_.shape->last_row_count = entry->result.row_count;
  services_.memory.insert(hash_, entry);
  if (led_) led_->share(entry);
  co_return entry;
}

// The key and the tags were made under these, and another connection may since have filled under newer ones.
bool Lookup::context_holds() const {
  return services_.ledger.privilege_epoch() == c_.privilege_epoch &&
         services_.catalog.version() == read_.shape->catalog_version;
}

// Tags differ if the entry came from a proxy that had seen DDL before this one.
bool Lookup::is_fresh(const cache::Entry& entry, cache::Time now) {
  if (entry.key != read_.key || now >= entry.expires || now >= entry.created + read_.policy.ttl) return false;
  if (entry.tags == read_.tags && services_.ledger.fresh(entry.stamp, read_.tags) && context_holds()) {
    if (services_.ledger.current(now)) return true;
    reason_ = &reason::lagging;
  } else {
    reason_ = &reason::changed;
  }
  return false;
}

io::Task<bool> Lookup::may_serve(const cache::Entry& entry) {
  if (terms_.no_hit != nullptr || !is_fresh(entry, Clock::now())) co_return false;
  if (!terms_.pinned) co_return true;
  if (services_.ledger.synced() <= std::max(*terms_.pinned, entry.arrived)) {
    const bool synced = co_await services_.log->sync();
    reason_ = &reason::lagging;
    if (!synced) co_return false;
  }
  reason_ = &reason::changed;
  co_return services_.ledger.fresh(terms_.snapshot->stamp, read_.tags) && is_fresh(entry, Clock::now());
}

// A shape that is not paying is tried again on just those reads that would have hit.
bool Lookup::is_worth_filling(cache::Time now) {
  cache::Credit& credit = read_.shape->credit;
  if (credit.paying()) return true;
  const cache::Stamp stamp = services_.ledger.stamp();
  const auto before = c_.worker.sightings.exchange({hash_, stamp.position, now});
  const bool would_hit = before && now < before->when + read_.policy.ttl &&
                         services_.ledger.fresh({stamp.life, before->position}, read_.tags);
  if (would_hit) credit.on_hit();
  return would_hit;
}

// A slow read is worth holding back a little for a good stamp, as is one of unknown cost.
io::Task<> Lookup::before_read() {
  constexpr std::chrono::microseconds longest_wait_for_stamp(25'000);
  if (terms_.snapshot) {
    moment_ = *terms_.snapshot;
  } else {
    const auto cost = read_.shape->last_cost.value_or(longest_wait_for_stamp);
    moment_ = co_await await_stamp(services_, read_.tags, std::min(cost / 4, longest_wait_for_stamp));
  }
  sent_ = Clock::now();
  if (!context_holds()) moment_.stamp = {};
}

bool Lookup::handles_time() const {
  const auto& parameters = c_.session.request().parameters;
  return read_.shape->analysis.handles_time ||
         std::ranges::find(parameters, wire::Type::time, &wire::Parameter::type) != parameters.end();
}

cache::EntryPtr Lookup::fill(wire::ResultSet result) {
  constexpr double most_jitter = 0.1;
  const cache::Time now = Clock::now();
  auto life = duration_cast<Clock::duration>(read_.policy.ttl * (1 - most_jitter * c_.worker.chance()));
  if (handles_time())
    life =
        std::min(life, cache::until_a_day_may_begin(std::chrono::system_clock::now() - (now - moment_.time)));
  auto entry = std::make_shared<const cache::Entry>(
      cache::Entry{.key = read_.key,
                   .result = std::move(result),
                   .stamp = moment_.stamp,
                   .tags = read_.tags,
                   .created = moment_.time,
                   .expires = moment_.time + life,
                   .arrived = now,
                   .cost = duration_cast<std::chrono::microseconds>(now - sent_)});
  session::Shape& shape = *read_.shape;
  shape.last_row_count = entry->result.row_count;
  shape.last_cost = entry->cost;
  const auto flight = std::exchange(led_, nullptr);
  if (now >= entry->expires || !services_.ledger.fresh(entry->stamp, entry->tags)) return entry;

  shape.credit.on_fill(entry->cost, entry->result.row_count);
  ++c_.worker.counters.fills;
  services_.memory.insert(hash_, entry);
  if (flight) flight->share(entry);
  if (services_.store) services_.store->fill(entry, read_.policy.layout, flight);
  return entry;
}

void Lookup::give_up(bool too_large) {
  if (too_large) reason_ = &reason::too_large;
  led_.reset();
}

}  // namespace rowstash::proxy
