// Clients talk to the real command loop, which talks to a fake server, in a random order of small steps. Each
// answer must be that of a state of the table that the promises allow.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <deque>
#include <numeric>

#include "backend/logins.hpp"
#include "proxy/worker.hpp"
#include "server.hpp"
#include "support/files.hpp"
#include "wire/commands.hpp"
#include "wire/reply_tracker.hpp"

namespace rowstash::test {
namespace {

using namespace std::chrono_literals;

/// What came of all clients' commands.
struct Tally {
  std::map<std::string, std::size_t> seen;
  std::vector<std::string> faults;
  std::size_t acknowledged = 0;  ///< The last state that a write through the proxy was told to have led to.
};

/// How things stood when a read reached the proxy.
struct Arrival {
  cache::Time time;
  std::size_t visible = 0, acknowledged = 0, defined_here = 0;
  std::optional<cache::Time> contact_lost;
};

class ModelClient {
 public:
  /// Its number is also the port of its worker. Of a pool's clients only the first has transactions, so that
  /// the connection which holds one is known to be that client's.
  ModelClient(std::size_t number, World& world, FakeServer& server, Tally& tally)
      : number_(number),
        is_pooled_(world.pool_size != 0 && number < 3),
        world_(world),
        server_(server),
        at_server_(server.clients[number]),
        tally_(tally) {}

  io::Task<> live() {
    for (;;) {
      co_await world_.pause();
      const std::size_t choice = world_.below(100);
      const bool writes = choice % 2 != 0 && world_.clients_write;
      if (!stream_ || (choice >= 14 && choice < 18 && !in_transaction_))
        co_await log_in();
      else if (choice < 3)
        co_await wait_for_position();
      else if (choice < 14 && in_transaction_)
        co_await ask("COMMIT");
      else if (choice < 14 && writes)
        co_await ask(FakeServer::write_of(number_));
      else if (choice < 14 && (!is_pooled_ || number_ == 0))
        co_await ask("BEGIN");
      else
        co_await read();
    }
  }

 private:
  static constexpr wire::Capabilities capabilities = fake_capabilities | wire::capability::connect_attributes;
  static constexpr std::chrono::seconds longest_command{2};

  io::Task<> log_in() {
    stream_ = std::make_unique<io::Stream>();
    logged_in_ = world_.now;
    barrier_ = at_server_.written = 0;
    in_transaction_ = at_server_.was_dropped = false;
    wire::AccountLogin login({.capabilities = capabilities,
                              .user = is_pooled_ ? World::pooled_user : "app",
                              .schema = "shop",
                              .attributes = FakeServer::attributes_of(number_)},
                             "", wire::Login::Use::never);
    const backend::Destination proxy{{"proxy", static_cast<std::uint16_t>(number_)}, {}, longest_command};
    const backend::LoginEnd end = co_await backend::log_in_as(*stream_, login, proxy);
    id_ = login.greeting().connection_id;
    if (end.accepted()) co_return;
    explain_failure("its login", wire::parse_error(end.reply).message);
    stream_.reset();
    // It would only be refused again.
    co_await io::sleep(10ms);
  }

  /// Gives the rows, if the reply has any.
  io::Task<std::optional<wire::ResultSet>> ask(std::string sql) {
    const std::string command = wire::encode_query(sql, capabilities);
    std::string frame;
    wire::put_frame(frame, 0, command);
    at_server_.first_policy = world_.policies.size() - 1;
    stream_->close_at(world_.now + longest_command);
    co_await stream_->write(frame);
    wire::ReplyTracker tracker(command, capabilities);
    std::size_t size = 0;
    for (bool is_open = true; is_open && !tracker.done(); size += tracker.feed(stream_->input().substr(size)))
      is_open = co_await stream_->fill();
    const std::string reply(stream_->input().substr(0, size));
    stream_->consume(size);
    stream_->close_at(io::never);
    tally_.acknowledged = std::max(tally_.acknowledged, at_server_.written);

    const wire::Outcome& outcome = tracker.outcome();
    if (tracker.done() && outcome.error == 0) {
      in_transaction_ = sql == "BEGIN" || (in_transaction_ && sql != "COMMIT");
      if (outcome.status.value_or(0) != (wire::status::autocommit | (in_transaction_ ? 1 : 0)))
        fault(sql, fmt::format("its status is {}", outcome.status.value_or(0)));
      co_return wire::parse_result(reply, capabilities, false);
    }
    if (outcome.error == wire::interrupted().code && was_killed_) {
      ++tally_.seen["killed"];
      co_return std::nullopt;
    }
    explain_failure(
        sql, tracker.done() ? wire::parse_error(reply.substr(wire::header_size)).message : stream_->error());
    if (!tracker.done() || in_transaction_ || at_server_.was_dropped) stream_.reset();
    co_return std::nullopt;
  }

  // A pool's connection may be older than the client's own, so any outage may explain its failure.
  void explain_failure(const std::string& what, const std::string& why) {
    const bool had_outage = is_pooled_ ? world_.down_at != cache::Time() : world_.down_at + 1ms > logged_in_;
    if (why == "timed out" || !(had_outage || at_server_.was_dropped)) fault(what, "it failed: " + why);
  }

  void fault(const std::string& what, const std::string& why) {
    tally_.faults.push_back(
        fmt::format("client {}{}: {}: {}", number_, is_pooled_ ? ", pooled" : "", what, why));
  }

  io::Task<> wait_for_position() {
    const auto result = co_await ask("SELECT MASTER_POS_WAIT('log', 1)");
    if (result) barrier_ = std::stoul(result->rows.substr(wire::header_size + 1));
  }

  // This is what the proxy does once the server has allowed a KILL QUERY.
  io::Task<> kill_soon(std::size_t read) {
    co_await world_.pause();
    if (reading_ != read) co_return;
    was_killed_ = true;
    world_.services.kill_switches.interrupt(id_);
  }

  Question choose_question() {
    const int id = static_cast<int>(world_.below(TableState::rows));
    // The offset only makes another statement of it.
    if (world_.logs_every_write && world_.below(3) == 0)
      return {.first = id / 2, .last = id, .offset = static_cast<int>(world_.below(20)), .is_computed = true};
    switch (world_.below(8)) {
      case 0:
        return {.last = id};
      case 1:
        return {.first = id, .last = id, .after_day = static_cast<int>(1 + world_.below(6))};
      case 2:
        return {.last = TableState::rows - 1, .offset = id, .limit = 1 + id % 2};
      case 3:
      case 4:
        return {.first = id % 2, .last = id % 2, .follows_link = true};
      default:
        return {.first = id, .last = id};
    }
  }

  io::Task<> read() {
    const Question question = choose_question();
    const Arrival arrival{world_.now, world_.visible, tally_.acknowledged, world_.defined_here,
                          world_.services.engine.contact.lost(world_.now)};
    reading_ = ++tally_.seen["reads"];
    if (world_.below(12) == 0) io::Loop::current().spawn(kill_soon(reading_));
    const auto result = co_await ask(question.sql());
    reading_ = 0;
    was_killed_ = false;
    if (result) check(question, *result, arrival);
  }

  // The proxy may take up a new policy while it has the read, and may find only then that the server is down.
  void check(const Question& question, const wire::ResultSet& result, const Arrival& arrival) {
    std::vector<std::optional<cache::Time>> losses{arrival.contact_lost};
    if (world_.down_at > arrival.time) losses.emplace_back(world_.contact_lost);
    std::string wrong;
    for (const policy::Policy& policy : std::span(world_.policies).subspan(at_server_.first_policy)) {
      for (std::optional<cache::Time> lost : losses) {
        if (lost && std::max(arrival.time, *lost) - *lost >= policy.if_down) lost.reset();
        const char* const why = what_is_wrong(question, result, arrival, policy, lost);
        const bool in_snapshot = snapshot() && !lost && policy.max_stale.count() == 0;
        if (why == nullptr) {
          const bool is_hit = !question.is_computed && Answer::of(result).read_at < arrival.time;
          tally_.seen["in a snapshot"] += is_hit && in_snapshot ? 1 : 0;
          tally_.seen["strict"] += is_hit && policy.strict ? 1 : 0;
          tally_.seen["pooled"] += is_hit && is_pooled_ ? 1 : 0;
          tally_.seen["joined"] += is_hit && question.follows_link ? 1 : 0;
          tally_.seen["cut from a list"] +=
              is_hit && Answer::of(result).question.limit > question.limit ? 1 : 0;
          return;
        }
        wrong = fmt::format("{}{}{}{}{}", why, policy.strict ? ", strict" : "",
                            policy.max_stale.count() > 0 ? ", max_stale" : "", lost ? ", down" : "",
                            in_snapshot ? ", in a snapshot" : "");
      }
    }
    fault(question.sql(), fmt::format("{}; it was read {} us before it was asked for", wrong,
                                      (arrival.time - Answer::of(result).read_at) / 1us));
  }

  std::optional<std::size_t> snapshot() const {
    const auto& connection = is_pooled_ ? server_.last_pooled_transaction : at_server_.connection;
    return in_transaction_ && connection ? connection->snapshot : std::nullopt;
  }

  /// Null if nothing is. `lost` is set if if_down holds for the read.
  const char* what_is_wrong(const Question& question, const wire::ResultSet& result, const Arrival& arrival,
                            const policy::Policy& policy, std::optional<cache::Time> lost) const {
    const Answer answer = Answer::of(result);
    const int grants = is_pooled_ ? Answer::fixed_grants : at_server_.connection->grants;
    if (answer.grants != grants) return "it was read with other privileges";
    const std::string_view definition = result.columns()[0].name;
    const auto is_of = [&](std::size_t number) {
      const TableState& state = world_.states[number];
      return std::to_string(state.definition) == definition &&
             Answer{question}.from(state).rows == result.rows;
    };
    const bool is_relaxed = lost || policy.max_stale.count() > 0;
    if (in_transaction_ && !snapshot() && !is_relaxed) return "no snapshot was taken";
    bool is_allowed = snapshot() && is_of(*snapshot());
    if (is_relaxed || !snapshot()) {
      const std::size_t oldest = oldest_allowed(arrival, policy, lost);
      for (std::size_t state = world_.visible + 1; !is_allowed && state-- > oldest;)
        is_allowed = is_of(state);
    } else if (!world_.logs_every_write) {
      is_allowed = true;
    }
    if (!is_allowed) return "no allowed state gives this answer";
    if (!question.is_computed &&
        lost.value_or(arrival.time) - answer.read_at >= std::min(policy.ttl, answer.ttl))
      return "it has outlived a TTL";
    return nullptr;
  }

  std::size_t oldest_allowed(const Arrival& arrival, const policy::Policy& policy,
                             std::optional<cache::Time> lost) const {
    if (policy.strict) return arrival.visible;
    if (!world_.logs_every_write) return barrier_;
    const cache::Time as_of = lost.value_or(arrival.time);
    std::size_t state = arrival.visible, stale = arrival.visible;
    while (state > 0 && world_.states[state].committed > as_of - World::max_lag) --state;
    while (policy.max_stale.count() > 0 && stale > 0 &&
           world_.states[stale].visible_by.value_or(world_.now) > as_of - policy.max_stale)
      --stale;
    return std::max({std::min(std::max(state, arrival.acknowledged), stale), at_server_.written, barrier_,
                     arrival.defined_here});
  }

  const std::size_t number_;
  const bool is_pooled_;
  World& world_;
  const FakeServer& server_;
  FakeServer::Client& at_server_;
  Tally& tally_;
  std::unique_ptr<io::Stream> stream_;
  cache::Time logged_in_;
  std::uint32_t id_ = 0;
  std::size_t barrier_ = 0;
  std::size_t reading_ = 0;  ///< The number of the read in hand, or zero.
  bool in_transaction_ = false, was_killed_ = false;
};

void count(const engine::Counters& counters, Tally& tally) {
  const auto hits = [&](engine::Tier tier) { return counters.hits.at(static_cast<std::size_t>(tier)); };
  tally.seen["memory"] += hits(engine::Tier::memory);
  tally.seen["redis"] += hits(engine::Tier::redis);
  tally.seen["shared"] += hits(engine::Tier::shared);
  tally.seen["computed"] += hits(engine::Tier::rows);
  if (counters.mismatches != 0) tally.faults.emplace_back("the server contradicted a computed result");
  tally.seen["recalled"] +=
      std::accumulate(counters.answered.begin(), counters.answered.end(), std::size_t{0});
  tally.seen["second looks"] += counters.harmless_looks;
  tally.seen["old, as changed"] += counters.old_changed;
  tally.seen["old, as lagging"] += counters.old_lagging;
  tally.seen["old, as down"] += counters.old_down;
}

void play(unsigned seed, Tally& tally) {
  Scheduler scheduler;
  scheduler.on_wait_ended = [&tally](io::Clock::duration limit, bool is_set) {
    if (limit == World::max_wait) ++tally.seen[is_set ? "woken" : "timed out"];
  };
  World world(seed);
  FakeServer server(world);
  std::deque<proxy::Worker> workers;
  for (std::size_t i = 0; i < 2; ++i)
    world.services.workers.push_back(&workers.emplace_back(world.services, i, seed));
  std::deque<ModelClient> clients;
  io::Loop loop;
  for (std::uint16_t i = 0; i < 8; ++i) {
    scheduler.listeners[i] = [&worker = workers[i % 2]](int descriptor) { worker.adopt(descriptor); };
    loop.spawn(clients.emplace_back(i, world, server, tally).live());
  }
  world.run_on(loop);
  tally.acknowledged = 0;
  for (const cache::Time end = world.now + 2500ms; world.now < end && tally.faults.empty();)
    scheduler.run_one();

  for (const proxy::Worker& worker : workers) count(worker.state.counters, tally);
  for (const engine::Replica& replica : world.services.engine.replicas.hosts) {
    tally.seen["from a replica"] += replica.reads;
    tally.seen["asked again"] += replica.retries;
  }
  tally.seen["quick"] += scheduler.quick_fills;
  tally.seen["memory"] -= scheduler.quick_fills;
  for (const auto& [event, times] : world.seen) tally.seen[event] += times;
}

}  // namespace

BOOST_AUTO_TEST_CASE(no_order_of_reads_fills_commits_and_faults_gives_a_wrong_answer) {
  std::vector<unsigned> seeds(std::stoul(environment("ROWSTASH_MODEL_SEEDS", "12")));
  std::iota(seeds.begin(), seeds.end(), 1);
  Tally tally;
  for (const unsigned seed : seeds) {
    play(seed, tally);
    BOOST_TEST_REQUIRE(tally.faults.empty(),
                       "seed " << seed << ": " << (tally.faults.empty() ? "" : tally.faults[0]));
  }
  for (const char* event : {"reads",
                            "quick",
                            "memory",
                            "redis",
                            "shared",
                            "pooled",
                            "in a snapshot",
                            "second looks",
                            "woken",
                            "timed out",
                            "killed",
                            "recalled",
                            "caught up",
                            "strict",
                            "old, as changed",
                            "old, as lagging",
                            "old, as down",
                            "inserts",
                            "updates",
                            "deletes",
                            "joined",
                            "answered probes",
                            "cut from a list",
                            "computed",
                            "loads beside a write",
                            "waits for a stamp",
                            "from a replica",
                            "asked again",
                            "replicas that left"}) {
    BOOST_TEST_MESSAGE(event << ": " << tally.seen[event]);
    BOOST_TEST(tally.seen[event] >= 10U, event << " came " << tally.seen[event] << " times");
  }
  BOOST_TEST(tally.seen["loads that lost the log"] > 0U);
}

}  // namespace rowstash::test
