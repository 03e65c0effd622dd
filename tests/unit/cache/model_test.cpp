// Reads, fills and writes in random order, against a model that keeps every row's version.
#include <boost/test/unit_test.hpp>
#include <random>

#include "cache/ledger.hpp"
#include "cache/memory_tier.hpp"
#include "support/files.hpp"

namespace rowstash::cache {
namespace {

/// Mistakes that the model must catch, if its finding nothing is to mean anything.
enum class Flaw : std::uint8_t { none, stamps_at_the_fill, takes_logged_for_visible };

/// A read and a write each take several steps, and any other step may come between two of them. A change
/// reaches the log before it is visible, and the proxy follows the log at its own pace.
class Model {
 public:
  Model(unsigned seed, Flaw flaw) : flaw_(flaw), random_(seed) { ledger_.begin_life(++life_, 0); }

  void run() {
    for (int i = 0; i < 30'000; ++i) step();
  }

  std::size_t hits = 0, stale_hits = 0;

 private:
  void step() {
    const auto choice = random_() % 1000;
    if (choice < 400) return read();
    if (choice < 650) return run_read();
    if (choice < 870) return fill();
    if (choice < 890) return log_write();
    if (choice < 925) return follow();
    if (choice < 955) return make_visible();
    if (choice < 998) return sample();
    if (choice < 999) return lose_log();
    redis_ = std::exchange(snapshot_, redis_);
  }

  static constexpr std::size_t rows = 24, rows_in_table = 8;
  /// Results are numbered: first one for each row, then one for each whole table.
  static constexpr std::size_t results = rows + rows / rows_in_table;
  using Versions = std::array<std::uint64_t, rows>;

  struct Change {
    std::size_t row;
    bool unknown;  ///< The log says only that something changed.
  };
  struct Read {
    std::size_t result;
    Stamp stamp;
    std::optional<std::uint64_t> value;
  };

  /// It only grows, so an answer below it is from before some write.
  static std::uint64_t value_of(std::size_t result, const Versions& versions) {
    if (result < rows) return versions[result];
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < rows_in_table; ++i) sum += versions[(result - rows) * rows_in_table + i];
    return sum;
  }

  /// A write's OK goes once it is both visible and known here.
  void acknowledge() {
    for (; acknowledged_ < std::min(visible_, followed_); ++acknowledged_)
      ++promised_[log_[acknowledged_].row];
  }

  EntryPtr look_up(std::size_t result) {
    const std::string key = std::to_string(result);
    const KeyHash hash = hash_key(key);
    const auto is_fresh = [&](const EntryPtr& entry) {
      return entry && ledger_.fresh(entry->stamp, entry->tags);
    };
    if (const auto* node = front_.find(hash, key); node != nullptr && is_fresh(node->resident->entry))
      return node->resident->entry;
    EntryPtr entry = tier_.find(hash, key);
    if (!is_fresh(entry)) {
      entry = redis_[result];
      if (!is_fresh(entry)) return nullptr;
      tier_.insert(hash, entry);
    }
    front_.add(hash, *entry, 0);
    return entry;
  }

  void read() {
    const std::size_t result = random_() % results;
    if (const EntryPtr entry = look_up(result)) {
      ++hits;
      if (entry->key != std::to_string(result) ||
          std::stoull(entry->result.rows) < value_of(result, promised_))
        ++stale_hits;
    } else if (reads_.size() < 16) {
      reads_.push_back({result, ledger_.stamp()});
    }
  }

  void run_read() {
    if (reads_.empty()) return;
    Read& read = reads_[random_() % reads_.size()];
    if (!read.value) read.value = value_of(read.result, server_);
  }

  void fill() {
    if (reads_.empty()) return;
    std::swap(reads_.back(), reads_[random_() % reads_.size()]);
    Read read = reads_.back();
    if (flaw_ == Flaw::stamps_at_the_fill) read.stamp = ledger_.stamp();
    if (!read.value) return;
    reads_.pop_back();
    const std::string key = std::to_string(read.result);
    redis_[read.result] = std::make_shared<const Entry>(Entry{.key = key,
                                                              .result = {.rows = std::to_string(*read.value)},
                                                              .stamp = read.stamp,
                                                              .tags = {read.result}});
    tier_.insert(hash_key(key), redis_[read.result]);
  }

  void log_write() { log_.push_back({random_() % rows, random_() % 20 == 0}); }

  void follow() {
    if (followed_ == log_.size()) return;
    const Change change = log_[followed_++];
    if (change.unknown) {
      ledger_.touch_everything(followed_ - origin_);
    } else {
      ledger_.touch(change.row, followed_ - origin_);
      ledger_.touch(rows + change.row / rows_in_table, followed_ - origin_);
    }
    acknowledge();
  }

  void make_visible() {
    if (visible_ < log_.size()) ++server_[log_[visible_++].row];
    acknowledge();
  }

  void sample() {
    const std::size_t place =
        flaw_ == Flaw::takes_logged_for_visible ? followed_ : std::min(visible_, followed_);
    ledger_.set_visible(place - origin_);
  }

  /// What was not yet followed is never seen, and positions start again.
  void lose_log() {
    while (visible_ < log_.size()) make_visible();
    origin_ = followed_ = log_.size();
    ledger_.begin_life(++life_, 0);
    acknowledge();
  }

  Flaw flaw_;
  std::mt19937 random_;
  // Both are small, so that tags share slots and entries are evicted.
  Ledger ledger_{std::chrono::seconds(1), 16};
  MemoryTier tier_{12'000};
  Front<int> front_{tier_, ledger_, 0};
  std::array<EntryPtr, results> redis_, snapshot_;

  std::vector<Change> log_;
  std::size_t origin_ = 0, followed_ = 0, visible_ = 0, acknowledged_ = 0;
  Life life_ = 0;
  Versions server_{}, promised_{};
  std::vector<Read> reads_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(no_order_of_reads_fills_and_writes_gives_a_stale_hit) {
  const unsigned long seeds = std::stoul(test::environment("ROWSTASH_MODEL_SEEDS", "10"));
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    Model model(seed, Flaw::none);
    model.run();
    BOOST_TEST(model.stale_hits == 0U, "seed " << seed << ": " << model.stale_hits << " stale hits");
    BOOST_TEST(model.hits > 3000U);
  }
}

BOOST_AUTO_TEST_CASE(the_model_catches_a_wrong_stamp) {
  for (const Flaw flaw : {Flaw::stamps_at_the_fill, Flaw::takes_logged_for_visible}) {
    Model model(1, flaw);
    model.run();
    BOOST_TEST(model.stale_hits > 0U);
  }
}

}  // namespace rowstash::cache
