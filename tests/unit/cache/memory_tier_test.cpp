#include "cache/memory_tier.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

#include "cache/admission.hpp"

namespace rowstash::cache {
namespace {

constexpr std::size_t tier_size = 1 << 20;

EntryPtr put(MemoryTier& tier, const std::string& key, std::size_t size = 1000, Time expires = Time::max()) {
  auto entry = std::make_shared<const Entry>(
      Entry{.key = key, .result = {.rows = std::string(size, 'x')}, .expires = expires});
  tier.insert(hash_key(key), entry);
  return entry;
}

EntryPtr get(MemoryTier& tier, const std::string& key) {
  return tier.find(hash_key(key), key);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(memory_tier)

BOOST_AUTO_TEST_CASE(keeps_to_its_size_and_frees_what_it_drops) {
  MemoryTier tier(tier_size);
  const Ledger ledger(std::chrono::seconds(1), 16);
  HitIndex<int> index(tier, ledger, 0);
  std::mt19937 random(1);
  std::vector<std::weak_ptr<const Entry>> made;
  for (int step = 0; step < 20'000; ++step) {
    const std::string key = std::to_string(random() % 2000);
    if (random() % 2 == 0 && get(tier, key)) continue;
    const EntryPtr entry = put(tier, key, random() % (step % 100 == 0 ? tier_size : 3000));
    index.forget_dropped();
    index.add(hash_key(key), *entry, step);
    made.push_back(entry);
    BOOST_REQUIRE(tier.usage().bytes <= tier_size);
  }
  std::size_t entries = 0, bytes = 0;
  for (const auto& weak : made) {
    const EntryPtr entry = weak.lock();
    entries += entry ? 1 : 0;
    bytes += entry ? entry->result.size() : 0;
  }
  BOOST_TEST(entries == tier.usage().entries);
  BOOST_TEST((bytes > tier_size / 4 && bytes < tier.usage().bytes));
}

BOOST_AUTO_TEST_CASE(a_scan_leaves_hot_entries_in_place) {
  MemoryTier tier(tier_size);
  constexpr int hot = 400;  // Two thirds of the tier.
  for (int i = 0; i < hot; ++i) {
    put(tier, "hot " + std::to_string(i));
    get(tier, "hot " + std::to_string(i));
  }
  for (int i = 0; i < 20'000; ++i) put(tier, "once " + std::to_string(i));
  int kept = 0;
  for (int i = 0; i < hot; ++i) kept += get(tier, "hot " + std::to_string(i)) ? 1 : 0;
  BOOST_TEST(kept == hot);
}

BOOST_AUTO_TEST_CASE(a_new_working_set_replaces_an_old_one) {
  MemoryTier tier(tier_size);
  const auto hits_in_a_round = [&](const std::string& set) {
    int hits = 0;
    for (int i = 0; i < 400; ++i) {
      const std::string key = set + std::to_string(i);
      if (get(tier, key))
        ++hits;
      else
        put(tier, key);
    }
    return hits;
  };
  for (const char* set : {"first ", "second ", "third "}) {
    for (int round = 0; round < 10; ++round) hits_in_a_round(set);
    BOOST_TEST(hits_in_a_round(set) > 380, set);
  }
}

BOOST_AUTO_TEST_CASE(keys_are_compared_and_limits_hold) {
  MemoryTier tier(tier_size), off(0);
  put(tier, "a");
  BOOST_CHECK(get(tier, "a") && !tier.find(hash_key("a"), "b"));
  put(tier, "huge", tier_size / 2);
  put(off, "a");
  BOOST_CHECK(!get(tier, "huge") && !get(off, "a") && !off.enabled());

  const Time now = Clock::now();
  put(tier, "expired", 10, now);
  tier.sweep(now, 10);
  BOOST_CHECK(get(tier, "a") && !get(tier, "expired"));
}

BOOST_AUTO_TEST_CASE(an_index_forgets_what_the_tier_replaces) {
  MemoryTier tier(tier_size);
  const Ledger ledger(std::chrono::seconds(1), 16);
  HitIndex<int> one(tier, ledger, 0), other(tier, ledger, MemoryTier::max_indexes - 1);
  const KeyHash hash = hash_key("a");
  const EntryPtr old = put(tier, "a");
  one.add(hash, *old, 1);
  other.add(hash, *old, 2);
  BOOST_CHECK(one.find(hash)->note == 1 && other.find(hash)->note == 2);
  const EntryPtr replacement = put(tier, "a");
  one.add(hash, *old, 3);
  BOOST_CHECK(!one.find(hash) && !other.find(hash));
  one.add(hash, *replacement, 4);
  BOOST_CHECK(one.find(hash)->resident->entry == replacement);
}

BOOST_AUTO_TEST_CASE(a_shape_pays_while_it_is_hit_or_slow) {
  using std::chrono::microseconds;
  Credit unread, read, slow;
  for (int i = 0; i < 10'000; ++i) {
    unread.on_fill(microseconds(100), 1);
    read.on_fill(microseconds(100), 1);
    read.on_hit();
    slow.on_fill(microseconds(1'000'000), 1);
  }
  BOOST_TEST((!unread.paying() && read.paying() && slow.paying()));
  for (int i = 0; i < 200; ++i) unread.on_hit();
  BOOST_TEST(unread.paying());

  Sightings sightings;
  BOOST_CHECK(!sightings.exchange({.hash = 5, .position = 1}));
  BOOST_TEST(sightings.exchange({.hash = 5, .position = 2}).value_or(Sightings::Sighting{}).position == 1U);
  BOOST_CHECK(!sightings.exchange({.hash = 5 + (1ULL << 40)}));
}

BOOST_AUTO_TEST_CASE(redis_gets_a_burst_of_fills_then_those_that_were_hit_then_a_trickle) {
  RedisAllowance allowance;
  Time now = Clock::now();
  const auto fills = [&](bool was_hit) {
    int count = 0;
    for (; allowance.may_fill(was_hit, now); ++count) allowance.on_fill(44);
    return count;
  };
  BOOST_TEST(fills(false) == 30);
  BOOST_TEST(fills(true) == 30);
  now += std::chrono::seconds(1);
  BOOST_TEST(fills(false) == 0);
  BOOST_TEST(fills(true) == 6);
  int reads = 0;
  for (; allowance.may_read(now); ++reads) allowance.on_read(false, 0);
  BOOST_TEST(reads == 256);
  allowance.on_read(true, 0);
  BOOST_TEST(allowance.may_read(now));
}

BOOST_AUTO_TEST_CASE(ids_are_the_standard_digests) {
  BOOST_TEST(result_id("abc", policy::Hash::md5) == "900150983cd24fb0d6963f7d28e17f72");
  BOOST_TEST(result_id("abc", policy::Hash::sha256) ==
             "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::cache
