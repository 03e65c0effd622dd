// Clients drive the real sessions, machines and judge in a random order of small steps. Each answer must be
// that of a state of the table that the promises allow.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <numeric>
#include <sstream>

#include "cache/definition_tags.hpp"
#include "engine/forwarding.hpp"
#include "engine/lookup.hpp"
#include "engine/recall.hpp"
#include "engine/route.hpp"
#include "io/task.hpp"
#include "support/fake_probe.hpp"
#include "support/files.hpp"
#include "world.hpp"

namespace rowstash::test {
namespace {

using engine::Forwarding;
using engine::Lookup;

/// What came of all clients' commands.
struct Tally {
  std::map<std::string, std::size_t> seen;
  std::vector<std::string> faults;
  std::size_t acknowledged = 0;  ///< The last state that a write through the proxy was told to have led to.
};

class ModelClient {
 public:
  ModelClient(World& world, engine::ThreadState& thread, Tally& tally)
      : world_(world), thread_(thread), tally_(tally) {}

  /// Runs it to its next pause.
  void step() {
    if (world_.now < asleep_until_) return;
    if (paused_)
      std::exchange(paused_, nullptr).resume();
    else
      life_.await_ready();
  }

 private:
  /// Anything may happen here, and now and then a great deal does.
  auto pause() {
    struct Pause : std::suspend_always {
      ModelClient* client;
      void await_suspend(std::coroutine_handle<> handle) const { client->paused_ = handle; }
    };
    if (world_.below(60) == 0) asleep_until_ = world_.now + std::chrono::microseconds(world_.below(30'000));
    return Pause{{}, this};
  }

  io::Task<> live() {
    for (log_in();;) {
      co_await pause();
      const std::size_t choice = world_.below(100);
      const bool is_open = session_->in_transaction();
      const bool writes = choice % 2 != 0 && world_.clients_write;
      std::string sql = is_open ? "COMMIT" : writes ? "UPDATE t SET v = v + 1 WHERE id = 1" : "BEGIN";
      if (choice < 3) sql = "SELECT MASTER_POS_WAIT('log', 1)";
      if (choice < 14)
        co_await send(sql);
      else if (choice < 18 && !is_open)
        log_in();
      else
        co_await read();
    }
  }

  void log_in() {
    const cache::Moment began{world_.ledger.stamp(), world_.now};
    session_.emplace(session::Session::Start{fake_capabilities,
                                             {},
                                             fake_facts(),
                                             "shop",
                                             wire::status::autocommit,
                                             std::string("app") + '\0',
                                             began},
                     session::Privileges(world_.ledger, world_.now, world_.now), world_.now);
    grants_ = world_.states.back().grants;
    barrier_ = own_write_ = 0;
    on_server_ = false;
    snapshot_.reset();
    world_.now += std::chrono::microseconds(1);
  }

  void open(const std::string& sql) {
    refresh();
    payload_ = wire::encode_query(sql, fake_capabilities);
    engine::open_command(*session_, thread_, payload_, world_.now);
  }

  void refresh() {
    if (thread_.config != world_.config || thread_.shapes.catalog_version() != world_.catalog_version)
      thread_.renew(world_.config, world_.catalog, world_.catalog_version);
  }

  void understand() {
    session_->understand(thread_.shapes);
    if (!session_->question()) return;
    static const wire::ResultSet answer = probe_answer({*fake_facts(), {}, {}}, usual_variables());
    session_->on_answer(&answer, {}, world_.now);
    session_->understand(thread_.shapes);
  }

  /// What the server does with a command, other than give rows.
  wire::Outcome run(std::string_view command) {
    const auto says = [command](std::string_view words) {
      return command.find(words) != std::string_view::npos;
    };
    if (says("COMMIT") || says("BEGIN") || says("START")) {
      on_server_ = !says("COMMIT");
      snapshot_.reset();
    }
    if (on_server_ && !snapshot_ && (says("SNAPSHOT") || says("FROM"))) snapshot_ = world_.visible;
    if (says("MASTER_POS_WAIT")) barrier_ = world_.visible;
    return {.status = wire::status::autocommit | (on_server_ ? wire::status::in_transaction : 0),
            .results = 1};
  }

  io::Task<> level(session::Need need) {
    for (const session::Owed& owed : session_->take_owed(need)) {
      const cache::Moment sent{world_.ledger.stamp(), world_.now};
      co_await pause();
      const wire::OwnReply reply{run(owed.command)};
      co_await pause();
      session_->on_owed(owed, reply, sent, world_.now);
    }
  }

  io::Task<> obey(Forwarding& forwarding, Forwarding::Next next, std::size_t written) {
    while (next != Forwarding::Next::proceed) {
      if (next == Forwarding::Next::level) {
        co_await level(session::Need::request);
        next = forwarding.on_level(world_.now);
      } else if (next == Forwarding::Next::pause) {
        co_await pause();
        next = forwarding.on_paused(world_.now);
      } else if (next == Forwarding::Next::expect) {
        next = forwarding.on_expected(1);
      } else {
        const cache::Time ended = world_.now;
        const bool is_early = world_.below(2) == 0;
        while (!is_early && world_.followed < written && world_.below(10) != 0) co_await pause();
        if (world_.followed < written)
          world_.ledger.note_unheard(cache::definition_tag({"shop", "t"}), ended);
        if (world_.followed < written && !is_early) world_.hold_until_followed(written);
        next = forwarding.on_committed();
      }
    }
  }

  /// Gives the server's rows, if there is a question.
  io::Task<wire::ResultSet> forward(const Question* question) {
    Forwarding forwarding(*session_, world_.shared);
    co_await obey(forwarding, forwarding.start(world_.now), 0);
    co_await pause();
    outcome_ = run(payload_);
    wire::ResultSet result;
    if (question != nullptr)
      result = question->answer(world_.states[snapshot_.value_or(world_.visible)], grants_, world_.now,
                                policy_.ttl);
    outcome_.rows = result.row_count;
    const std::size_t written = payload_.find("UPDATE") != std::string::npos ? world_.commit_row() : 0;
    do co_await pause();
    while (world_.visible < written);
    const bool lost = written != 0 && world_.below(10) == 0;
    const Forwarding::Next next = lost ? forwarding.on_lost() : forwarding.on_reply(outcome_, world_.now);
    co_await obey(forwarding, next, written);
    tally_.acknowledged = std::max(tally_.acknowledged, written);
    own_write_ = std::max(own_write_, written);
    if (lost) log_in();
    co_return result;
  }

  io::Task<> send(const std::string& sql) {
    open(sql);
    understand();
    auto recalled = engine::recall(*session_, thread_, world_.now);
    if (std::holds_alternative<engine::Recalled>(recalled)) {
      ++tally_.seen["recalled"];
      co_return;
    }
    co_await forward(nullptr);
    auto* asked = std::get_if<engine::ToLearn>(&recalled);
    if (asked != nullptr && engine::is_learnable(*session_, *asked, outcome_))
      engine::learn(*session_, world_.shared, std::move(*asked), "OK", outcome_);
  }

  io::Task<Lookup::Next> look_up(Lookup& lookup) {
    for (Lookup::Next next = lookup.start(world_.now);;) {
      const cache::Time asked = world_.now;
      if (next == Lookup::Next::await_shared_read) {
        const auto woken = std::make_shared<bool>(false);
        lookup.shared_read().notify([woken] { *woken = true; });
        while (!*woken && world_.now < asked + lookup.patience()) co_await pause();
        ++tally_.seen[*woken ? "woken" : "timed out"];
        next = lookup.on_woken(world_.below(12) == 0 ? Lookup::Wake::killed : Lookup::Wake::done_waiting,
                               world_.now);
      } else if (next == Lookup::Next::read_redis) {
        co_await pause();
        auto entry = world_.read_redis(lookup.read().key);
        co_await pause();
        next = lookup.on_redis(std::move(entry), world_.now);
      } else if (next == Lookup::Next::sync_log || next == Lookup::Next::catch_up) {
        if (next == Lookup::Next::catch_up) ++tally_.seen["caught up"];
        while (world_.ledger.synced() <= asked && world_.below(20) != 0) co_await pause();
        next = lookup.on_synced(world_.ledger.synced() > asked, world_.now);
      } else if (next == Lookup::Next::pin_snapshot) {
        co_await level(session::Need::snapshot);
        next = lookup.on_pinned(world_.now);
      } else if (next == Lookup::Next::probe) {
        next = lookup.on_probe(std::nullopt, Lookup::Wake::done_waiting, world_.now);
      } else {
        co_return next;
      }
    }
  }

  io::Task<> read() {
    const int first = static_cast<int>(world_.below(TableState::rows));
    const std::size_t form = world_.below(6);
    const Question question{form == 0 ? 0 : first, first,
                            form == 1 ? static_cast<int>(1 + world_.below(6)) : 0};
    const cache::Time arrived = world_.now;
    open(question.sql());
    policy_ = world_.config->cache.defaults;
    lost_ = world_.shared.contact.lost(arrived);
    if (lost_ && arrived - *lost_ >= policy_.if_down) lost_.reset();
    const std::size_t oldest = oldest_allowed();
    if (const engine::QuickHit hit = engine::quick_hit(*session_, thread_); hit.result != nullptr)
      co_return check(question, *hit.result, arrived, oldest, "quick");

    understand();
    const engine::Route route = engine::route(*session_, engine::choose_policy(*session_, *thread_.config));
    const engine::Read& read = std::get<engine::ToCache>(route).read;
    Lookup lookup(*session_, thread_, read);
    const Lookup::Next next = co_await look_up(lookup);
    if (next == Lookup::Next::serve) {
      lookup.remember_hit();
      read.shape->credit.on_hit();
      session_->on_hit(*read.shape, lookup.entry()->result, {});
      const std::array tiers = {"memory", "redis", "shared"};
      check(question, lookup.entry()->result, arrived, oldest,
            tiers.at(static_cast<std::size_t>(lookup.tier())));
    } else if (next == Lookup::Next::interrupt) {
      ++tally_.seen["killed"];
    } else {
      while (next == Lookup::Next::read_and_fill && lookup.take_stamp(world_.now).pauses) co_await pause();
      const cache::Time sent = world_.now;
      wire::ResultSet result = co_await forward(&question);
      if (next == Lookup::Next::read) co_return;
      const Lookup::Filled filled = lookup.fill(std::move(result), {}, {world_.now, {}, world_.now - sent});
      co_await pause();
      if (filled.kept) world_.write_redis(*filled.entry, question);
    }
  }

  std::size_t oldest_allowed() const {
    if (policy_.strict) return world_.visible;
    if (!world_.shared.log_is_the_servers) return barrier_;
    const cache::Time as_of = lost_.value_or(world_.now);
    std::size_t state = world_.visible, stale = world_.visible;
    while (state > 0 && world_.states[state].committed > as_of - World::max_lag) --state;
    while (policy_.max_stale.count() > 0 && stale > 0 &&
           world_.states[stale].visible_by.value_or(world_.now) > as_of - policy_.max_stale)
      --stale;
    return std::max(
        {std::min(std::max(state, tally_.acknowledged), stale), own_write_, barrier_, world_.defined_here});
  }

  void check(const Question& question, const wire::ResultSet& hit, cache::Time arrived, std::size_t oldest,
             const std::string& how) {
    ++tally_.seen[how];
    const bool is_relaxed = lost_ || policy_.max_stale.count() > 0;
    const std::optional<std::size_t> snapshot = is_relaxed ? std::nullopt : snapshot_;
    if (snapshot) ++tally_.seen["in a snapshot"];
    if (policy_.strict) ++tally_.seen["strict"];
    const auto fault = [&](const char* what) {
      tally_.faults.push_back(fmt::format("{}{}{}{}{}: {}: {}", how, policy_.strict ? ", strict" : "",
                                          policy_.max_stale.count() > 0 ? ", max_stale" : "",
                                          lost_ ? ", down" : "", snapshot ? ", in a snapshot" : "",
                                          question.sql(), what));
    };
    if (session_->in_transaction() && !snapshot_ && !is_relaxed) fault("no snapshot was taken");

    const std::vector<wire::ResultColumn> columns = hit.columns();
    bool is_allowed = false;
    for (std::size_t state = snapshot.value_or(oldest); state <= snapshot.value_or(world_.visible); ++state) {
      const wire::ResultSet expected = question.answer(world_.states[state], grants_, {}, {});
      is_allowed = is_allowed || (expected.rows == hit.rows && expected.columns()[0].name == columns[0].name);
    }
    if (!is_allowed && (world_.shared.log_is_the_servers || !snapshot))
      fault("no allowed state gives this answer");

    std::int64_t read_at = 0, ttl_then = 0;
    std::istringstream(std::string(columns[1].name)) >> read_at >> ttl_then;
    if (lost_.value_or(arrived) - cache::Time(cache::Clock::duration(read_at)) >=
        std::min(policy_.ttl, policy::Duration(ttl_then)))
      fault("it has outlived a TTL");
  }

  World& world_;
  engine::ThreadState& thread_;
  Tally& tally_;
  std::optional<session::Session> session_;
  std::string payload_;
  wire::Outcome outcome_;
  policy::Policy policy_;
  std::optional<cache::Time> lost_;  ///< If if_down holds for the read in hand.
  // What the server knows of the connection:
  int grants_ = 0;
  std::size_t barrier_ = 0, own_write_ = 0;
  bool on_server_ = false;
  std::optional<std::size_t> snapshot_;

  cache::Time asleep_until_;
  std::coroutine_handle<> paused_;
  io::Task<> life_ = live();
};

void play(unsigned seed, Tally& tally) {
  World world(seed);
  std::array threads{engine::ThreadState(world.shared, 0, seed), engine::ThreadState(world.shared, 1, seed)};
  std::deque<ModelClient> clients;
  for (std::size_t i = 0; i < 8; ++i) clients.emplace_back(world, threads.at(i % 2), tally);
  tally.acknowledged = 0;
  for (int i = 0; i < 25'000 && tally.faults.empty(); ++i) {
    world.step();
    clients[world.below(clients.size())].step();
  }
  tally.seen["second looks"] += threads[0].counters.harmless_looks;
  tally.seen["old, as changed"] += threads[0].counters.old_changed;
  tally.seen["old, as lagging"] += threads[0].counters.old_lagging;
  tally.seen["old, as down"] += threads[0].counters.old_down;
}

}  // namespace

BOOST_AUTO_TEST_CASE(no_order_of_reads_fills_commits_and_faults_gives_a_wrong_hit) {
  std::vector<unsigned> seeds(std::stoul(environment("ROWSTASH_MODEL_SEEDS", "29")));
  std::iota(seeds.begin(), seeds.end(), 1);
  // These reach what few do: an entry that is newer than a snapshot, other tags, and a catalog that moves on.
  seeds.insert(seeds.end(), {45, 119, 169});
  Tally tally;
  for (const unsigned seed : seeds) {
    play(seed, tally);
    BOOST_TEST_REQUIRE(tally.faults.empty(),
                       "seed " << seed << ": " << (tally.faults.empty() ? "" : tally.faults[0]));
  }
  for (const char* event :
       {"quick", "memory", "redis", "shared", "in a snapshot", "second looks", "woken", "timed out", "killed",
        "recalled", "caught up", "strict", "old, as changed", "old, as lagging", "old, as down"})
    BOOST_TEST(tally.seen[event] >= 10U, event << " came " << tally.seen[event] << " times");
}

}  // namespace rowstash::test
