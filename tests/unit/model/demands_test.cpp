// The judge is asked directly, about entries and demands of every age and mix, while a log is followed,
// stalls and is lost. The command loop reaches many of these cases too seldom. There is no second look here.
#include <boost/test/unit_test.hpp>
#include <deque>
#include <map>
#include <random>

#include "cache/definition_tags.hpp"
#include "cache/judge.hpp"
#include "cache/tags.hpp"

namespace rowstash::test {
namespace {

using namespace std::chrono_literals;
using cache::Verdict;

struct Commit {
  /// A notice may later tell that an `unlogged` commit has changed `everything`.
  enum class Kind : std::uint8_t { row, definition, grant, everything, unlogged };
  Kind kind = Kind::row;
  cache::Time time;
  bool is_acknowledged_here = false;
  std::optional<cache::HitPause> hold;  ///< It lasts until the commit is followed.
};

/// A result or a snapshot, and the truth about it.
struct Sight {
  cache::Stamp stamp;
  cache::Time time;
  std::size_t commits = 0;  ///< How many it shows.
};

class RandomDemands {
 public:
  RandomDemands(unsigned seed, std::map<Verdict, std::size_t>& verdicts)
      : random_(seed), verdicts_(verdicts) {
    lose_log();
    read();
    snapshots_.push_back(look());
  }

  /// Gives what was wrong, or null.
  const char* step() {
    now_ += std::chrono::milliseconds(1 + below(40));
    const std::size_t choice = below(1000);
    if (choice < 60) commit();
    if (choice >= 100 && choice < 300) read();
    if (choice >= 300 && choice < 350) snapshots_.push_back(look());
    if (choice >= 350 && choice < 354) stalled_until_ = now_ + std::chrono::milliseconds(below(3000));
    if (choice >= (lost_ ? 940 : 985) && choice < 997) toggle_outage();
    if (!lost_ && now_ > stalled_until_) follow_log(choice);
    now_ += 1ms;
    const char* wrong = nullptr;
    for (int i = 0; i < 4 && wrong == nullptr; ++i) wrong = ask();
    return wrong;
  }

 private:
  using Kind = Commit::Kind;
  static constexpr std::chrono::seconds max_lag{1};

  std::size_t below(std::size_t count) { return random_() % count; }
  cache::Time a_while_ago() { return now_ - std::chrono::milliseconds(below(below(2) == 0 ? 500 : 5000)); }
  cache::Position position_after(std::size_t commits) const { return commits - origin_ + 1; }
  Sight look() const { return {ledger_.stamp(), now_, commits_.size()}; }

  void commit() {
    Commit& next = commits_.emplace_back(Commit{static_cast<Kind>(below(2) == 0 ? 0 : below(5)), now_});
    next.is_acknowledged_here = next.kind != Kind::unlogged && !lost_ && below(2) == 0;
    if (!next.is_acknowledged_here) return;
    if (next.kind != Kind::row)
      next.hold = below(2) == 0 ? cache::HitPause::change : cache::HitPause::contact;
    if (next.hold) ledger_.pause_hits(*next.hold);
    if (next.hold != cache::HitPause::change) ledger_.note_unheard(std::nullopt, now_);
  }

  // Another proxy has followed the log to its end, and its clock may be ahead.
  void read() {
    Sight sight = look();
    const bool is_foreign = below(4) == 0;
    if (is_foreign) sight.stamp.position = position_after(sight.commits);
    const cache::Time created = now_ + std::chrono::milliseconds(is_foreign ? below(900) : 0);
    entries_.emplace_back(sight, cache::Entry{.key = "key",
                                              .stamp = sight.stamp,
                                              .tags = rows_,
                                              .created = created,
                                              .expires = created + (below(8) == 0 ? 500ms : 20s),
                                              .arrived = now_,
                                              .is_foreign = is_foreign});
    if (below(2) == 0) {
      const auto estimates = std::make_shared<const cache::RowEstimates>();
      estimates->seen.store(now_);
      entries_.back().second.estimates = estimates;
    }
    if (entries_.size() > 24) entries_.pop_front();
  }

  // Held rows have what has been followed.
  std::pair<Sight, cache::Entry> compute() const {
    const cache::Time synced = std::max(ledger_.synced(), cache::Time());
    return {{ledger_.stamp(), synced, followed_},
            cache::Entry{.key = "key",
                         .stamp = ledger_.stamp(),
                         .tags = rows_,
                         .created = synced,
                         .expires = now_ + 20s,
                         .arrived = now_}};
  }

  void toggle_outage() {
    lost_ ? ledger_.resume_hits(cache::HitPause::contact) : ledger_.pause_hits(cache::HitPause::contact);
    lost_ = lost_ ? std::nullopt : std::optional(now_);
  }

  void follow_log(std::size_t choice) {
    if (choice >= 997) return lose_log();
    if (below(8) == 0) give_notice();
    if (below(4) == 0 && followed_ < commits_.size()) follow();
    if (below(4) != 0 || followed_ < commits_.size()) return;
    ledger_.confirm(now_);
    ledger_.set_synced(now_);
  }

  void follow() {
    const Commit& next = commits_[followed_++];
    const cache::Position position = position_after(followed_);
    if (next.kind == Kind::row) ledger_.touch(rows_[0], position);
    if (next.kind == Kind::definition) ledger_.touch_definition(definitions_[0], position);
    if (next.kind == Kind::grant) ledger_.touch_definition(accounts_[0], position);
    if (next.kind == Kind::everything) ledger_.touch_everything(position);
    if (next.hold) ledger_.resume_hits(*next.hold);
    ledger_.set_visible(position);
    // This is what a second look would note.
    for (const auto& [sight, entry] : entries_) {
      if (entry.stamp.life == life_ && !differs(origin_ + sight.stamp.position - 1, followed_, &is_any) &&
          below(2) == 0)
        cache::raise_to(entry.checked, position);
    }
  }

  void give_notice() {
    if (followed_ == origin_ || commits_[followed_ - 1].kind != Kind::unlogged) return;
    commits_[followed_ - 1].kind = Kind::everything;
    ledger_.touch_everything(position_after(followed_));
  }

  void lose_log() {
    while (followed_ < commits_.size()) follow();
    origin_ = followed_;
    ledger_.begin_life(++life_, position_after(origin_), 0, now_);
    ledger_.set_visible(position_after(origin_));
  }

  const char* ask() {
    const bool is_computed = below(8) == 0;
    const std::pair<Sight, cache::Entry> computed = compute();
    const auto& [sight, entry] = is_computed ? computed : entries_[below(entries_.size())];
    const cache::Basis basis{ledger_.privilege_epoch(), 1};
    cache::Demand demand{below(50) == 0 ? "another" : "key", below(50) == 0 ? other_rows_ : rows_,
                         below(8) == 0 ? 700ms : 20s, basis};
    if (below(50) == 0) --(below(2) == 0 ? demand.basis.privilege_epoch : demand.basis.catalog_version);
    demand.is_computed_for_it = is_computed;
    demand.definitions = definitions_;
    demand.accounts = accounts_;
    demand.unheard = ledger_.unheard(definitions_);
    demand.contact_lost = below(4) != 0 ? lost_ : std::nullopt;
    if (below(2) == 0) demand.max_stale = 3s;
    if (below(4) == 0) demand.own_write = a_while_ago();
    if (below(8) == 0) demand.read_after = a_while_ago();
    if (below(2) == 0) demand.barrier = a_while_ago();
    if (!is_computed && below(8) == 0) demand.scored_after = a_while_ago();
    const Sight* snapshot = nullptr;
    if (below(4) == 0) {
      snapshot = &snapshots_[snapshots_.size() - 1 - below(std::min<std::size_t>(snapshots_.size(), 6))];
      demand.snapshot = snapshot->stamp;
      demand.barrier = snapshot->time;
    }

    // The log goes on while a result is computed.
    if (is_computed && !lost_ && followed_ < commits_.size() && below(8) == 0) follow();
    const Verdict verdict = cache::judge(entry, demand, ledger_, basis.catalog_version, now_);
    ++verdicts_[verdict];
    if (verdict > Verdict::serve_old) return wrong_in_refusal(verdict, demand);
    if (demand.key != entry.key || demand.basis != basis || demand.tags[0] != entry.tags[0])
      return "it served the entry of a read that was understood otherwise";
    const cache::Time as_of = demand.contact_lost.value_or(now_);
    if (as_of >= std::min(entry.expires, entry.created + demand.ttl)) return "it served past a TTL";
    if (demand.read_after && sight.time <= *demand.read_after) return "it served what was read too early";
    if (verdict == Verdict::serve && demand.contact_lost) return "it took a hit in an outage for fresh";
    if (verdict == Verdict::serve_old && max_stale_allows(sight, as_of - entry.created, demand))
      return nullptr;
    if (verdict == Verdict::serve_old && !demand.contact_lost) return "max_stale does not allow this hit";
    if (verdict == Verdict::serve && demand.scored_after && sight.time < *demand.scored_after)
      return "its scores may follow an older estimate";
    return wrong_in_hit(sight, demand, snapshot);
  }

  const char* wrong_in_refusal(Verdict verdict, const cache::Demand& demand) const {
    if (verdict == Verdict::unsynced && demand.contact_lost) return "it would wait for a log that is lost";
    const bool lags = !demand.contact_lost && demand.max_stale.count() == 0 && !ledger_.current(now_);
    return lags && verdict == Verdict::changed ? "it blamed a change, though no entry could be served"
                                               : nullptr;
  }

  const char* wrong_in_hit(const Sight& sight, const cache::Demand& demand, const Sight* snapshot) const {
    const cache::Time due =
        std::max(demand.contact_lost.value_or(now_) - max_lag, demand.barrier.value_or(cache::Time()));
    const auto must_show = [&](const Commit& one) {
      return is_any(one) && (one.is_acknowledged_here || one.time < due);
    };
    // A change to everything may be the notice of one that was made long before.
    const auto is_due = [&](const Commit& one) {
      return demand.is_computed_for_it ? one.kind == Kind::everything : is_any(one);
    };
    if (differs(sight.commits, followed_, is_due) || differs(sight.commits, commits_.size(), must_show))
      return "the hit lacks a commit";
    const auto is_data = [](const Commit& one) { return is_any(one) && one.kind != Kind::grant; };
    return snapshot != nullptr && differs(snapshot->commits, sight.commits, is_data)
               ? "the hit is newer than the snapshot"
               : nullptr;
  }

  bool max_stale_allows(const Sight& sight, cache::Clock::duration age, const cache::Demand& demand) const {
    const auto is_wide = [](const Commit& one) { return is_any(one) && one.kind != Kind::row; };
    const auto is_held = [](const Commit& one) { return one.hold.has_value(); };
    return demand.max_stale.count() > 0 && age < demand.max_stale && !demand.snapshot &&
           sight.time > std::max(demand.own_write, demand.barrier.value_or(cache::Time())) &&
           !differs(sight.commits, followed_, is_wide) && !differs(sight.commits, commits_.size(), is_held);
  }

  static bool is_any(const Commit& one) { return one.kind != Kind::unlogged; }

  /// Whether a commit that `counts` is among the first `to`, and not among the first `from`.
  template <typename Test>
  bool differs(std::size_t from, std::size_t to, Test counts) const {
    return from < to && std::ranges::any_of(std::span(commits_).subspan(from, to - from), counts);
  }

  const std::vector<cache::Tag> rows_{cache::table_tag({"shop", "t"})},
      other_rows_{cache::table_tag({"shop", "other"})}, definitions_{cache::definition_tag({"shop", "t"})},
      accounts_{cache::account_tag(sql::account_name("app"))};
  std::mt19937 random_;
  std::map<Verdict, std::size_t>& verdicts_;
  cache::Ledger ledger_{max_lag, 256};
  cache::Life life_ = 0;
  cache::Time now_{std::chrono::years(1)}, stalled_until_;
  std::optional<cache::Time> lost_;
  std::vector<Commit> commits_;
  std::size_t followed_ = 0,
              origin_ = 0;  ///< How many commits have been followed, and came before this life.
  std::deque<std::pair<Sight, cache::Entry>> entries_;
  std::vector<Sight> snapshots_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(no_demand_gets_a_hit_that_its_promises_forbid) {
  std::map<Verdict, std::size_t> verdicts;
  for (unsigned seed = 1; seed <= 4; ++seed) {
    RandomDemands demands(seed, verdicts);
    for (int step = 0; step < 40'000; ++step)
      if (const char* wrong = demands.step())
        BOOST_FAIL("seed " << seed << ", step " << step << ": " << wrong);
  }
  for (const Verdict verdict :
       {Verdict::serve, Verdict::serve_old, Verdict::unsynced, Verdict::unscored, Verdict::other_snapshot,
        Verdict::other_key, Verdict::expired, Verdict::lagging, Verdict::changed})
    BOOST_TEST(verdicts[verdict] >= 100U, "verdict " << static_cast<int>(verdict) << " is rare");
}

}  // namespace rowstash::test
