// The judge is asked about results that only a second look can keep, in snapshots of every age. The truth is
// worked out from the rows.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <map>
#include <random>
#include <set>

#include "../cache/written_shop.hpp"

namespace rowstash::test {
namespace {

using cache::Verdict;

enum class Form : std::uint8_t { partners, join, bound };

/// The rows after some write. Items have no other columns that matter, and users only their ids.
struct ShopState {
  struct Item {
    int owner = 0, score = 0;
  };
  std::map<int, Item> items;
  std::set<int> users;
  cache::Stamp stamp;
  cache::Time time;  ///< Of that write.

  std::set<int> owners() const {
    std::set<int> found;
    for (const auto& [id, item] : items)
      if (item.score == 5) found.insert(item.owner);
    return found;
  }

  std::string result(Form form, int bound) const {
    std::vector<std::string> rows;
    for (const int owner : owners())
      if (form == Form::partners && users.contains(owner)) rows.push_back(std::to_string(owner));
    for (const auto& [id, item] : items) {
      if (form == Form::join && item.score == 5 && users.contains(item.owner))
        rows.push_back(std::to_string(id));
      if (form == Form::bound && item.score > bound) rows.push_back(fmt::format("{},{}", id, item.score));
    }
    return fmt::format("{}", fmt::join(rows, ";"));
  }
};

std::string statement_of(Form form, int bound) {
  if (form == Form::partners)
    return "SELECT id FROM users WHERE id IN (SELECT owner FROM items WHERE score = 5) ORDER BY id";
  if (form == Form::join)
    return "SELECT i.id FROM items i JOIN users u ON u.id = i.owner WHERE i.score = 5 ORDER BY i.id";
  return fmt::format("SELECT id, score FROM items WHERE score > {} ORDER BY id", bound);
}

class RandomLooks {
 public:
  RandomLooks(Form form, std::map<std::string, int>& seen) : form_(form), seen_(seen) {
    states_.push_back({.stamp = shop_.ledger.stamp(), .time = shop_.now});
    read();
  }

  /// Gives what was wrong, or null.
  const char* step() {
    shop_.now += std::chrono::milliseconds(1);
    const int choice = below(10);
    if (choice >= 3) return ask();
    write();
    if (is_stale_) read();
    return nullptr;
  }

 private:
  static constexpr int least_bound = 4;

  int below(int count) { return static_cast<int>(random_() % count); }
  /// One of the last few states, which is not after `last`.
  std::size_t lately(std::size_t last) { return last - std::min<std::size_t>(last, below(4)); }
  cache::Stamp stamp_for(std::size_t state) { return states_[below(2) == 0 ? state : lately(state)].stamp; }

  void write() {
    ShopState next = states_.back();
    const int id = 1 + below(4);
    if (below(form_ == Form::join ? 2 : 8) == 0) {
      const std::string row = fmt::format("{},a,1", id);
      const bool is_new = next.users.insert(id).second;
      if (!is_new) next.users.erase(id);
      shop_.write("users", is_new ? "" : row, is_new ? row : "");
    } else {
      const auto [item, is_new] = next.items.try_emplace(id, ShopState::Item{1 + below(2), 4 + below(3)});
      const std::string row = fmt::format("{},{},{},a,0,-", id, item->second.owner, item->second.score);
      if (!is_new) next.items.erase(item);
      shop_.write("items", is_new ? "" : row, is_new ? row : "");
    }
    next.stamp = {1, shop_.position};
    next.time = shop_.now;
    states_.push_back(std::move(next));
  }

  // A read sees all that has been written, and its stamp may be older.
  void read() {
    is_stale_ = false;
    rows_ = states_.back().result(form_, least_bound);
    shop_.cache(statement_of(form_, least_bound), rows_);
    shop_.entry.stamp = stamp_for(states_.size() - 1);
    if (form_ == Form::bound)
      shop_.entry.bound =
          std::make_shared<const sql::Value>(sql::Value::parse_number(std::to_string(least_bound)));
  }

  const char* ask() {
    const bool is_in_snapshot = below(2) == 0;
    const std::size_t shown = is_in_snapshot ? lately(states_.size() - 1) : states_.size() - 1;
    const int bound = least_bound - 1 + below(3);
    const std::string sql = statement_of(form_, bound);
    shop_.snapshot = is_in_snapshot ? std::optional(stamp_for(shown)) : std::nullopt;
    shop_.snapshot_after = states_[shown].time;
    shop_.ledger.set_synced(shop_.now + std::chrono::microseconds(1));

    Verdict verdict = shop_.verdict(sql);
    if (verdict == Verdict::unproven && form_ == Form::join &&
        shop_.look->probe.find("`owner`") != std::string::npos) {
      shop_.now += std::chrono::milliseconds(1);
      shop_.answer_probe(fmt::format("{}", fmt::join(states_.back().owners(), ";")));
      const Verdict before_sync = shop_.verdict(sql);
      shop_.ledger.set_synced(shop_.now + std::chrono::microseconds(1));
      verdict = shop_.verdict(sql);
      if (verdict == Verdict::serve && before_sync != Verdict::unsynced)
        return "it did not wait for the log after a probe";
      seen_["after a probe"] += verdict == Verdict::serve ? 1 : 0;
    }
    if (verdict == Verdict::serve) {
      if (shop_.look) ++seen_[shop_.look->goes_only_forward ? "only forward" : "both ways"];
      if (form_ == Form::bound && bound != least_bound) ++seen_["by a later bound"];
      return rows_ == states_[shown].result(form_, bound) ? nullptr : "it served other rows";
    }
    is_stale_ = is_stale_ || (!is_in_snapshot && bound == least_bound);
    if (!is_in_snapshot || verdict != Verdict::changed) return nullptr;
    ++seen_["refused in a snapshot"];
    // An old snapshot must not make an entry count as stale that was never in doubt for others.
    shop_.snapshot.reset();
    return shop_.is_quick() && shop_.entry.checked_forward.load() == 0 ? "a snapshot was taken for a change"
                                                                       : nullptr;
  }

  const Form form_;
  std::map<std::string, int>& seen_;
  std::mt19937 random_{static_cast<unsigned>(form_) + 1};
  WrittenShop shop_;
  std::vector<ShopState> states_;
  std::string rows_;  ///< Those of the cached result.
  bool is_stale_ = false;
};

}  // namespace

BOOST_AUTO_TEST_CASE(no_second_look_gives_rows_of_another_state) {
  std::map<std::string, int> seen;
  for (const Form form : {Form::partners, Form::join, Form::bound}) {
    RandomLooks looks(form, seen);
    for (int step = 0; step < (form == Form::partners ? 10'000 : 3000); ++step)
      if (const char* wrong = looks.step())
        BOOST_FAIL(statement_of(form, 0) << ", step " << step << ": " << wrong);
  }
  for (const char* event :
       {"only forward", "both ways", "after a probe", "by a later bound", "refused in a snapshot"})
    BOOST_TEST(seen[event] >= 10, event << " came " << seen[event] << " times");
}

}  // namespace rowstash::test
