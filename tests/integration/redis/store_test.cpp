#include <boost/test/unit_test.hpp>
#include <set>

#include "rig.hpp"

namespace rowstash::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;
using policy::Layout;

struct StoreFixture {
  RedisServer& server = empty_redis();
  Rig rig{server.url()};

  /// A key of the entry "key", from a pattern such as "row.string:{}:0".
  static std::string name(std::string pattern, const std::string& key = "key") {
    const auto at = pattern.find("{}");
    return at == std::string::npos
               ? pattern
               : "rowstash:v1:" + pattern.insert(at + 1, cache::result_id(key, policy::Hash::sha256));
  }

  void check_round_trip(const cache::Entry& entry, Layout layout, std::uint32_t hint) {
    const auto read = rig.read(entry.key, layout, hint);
    BOOST_REQUIRE(read);
    BOOST_CHECK(read->result == entry.result);
    BOOST_CHECK(read->key == entry.key && read->stamp == entry.stamp && read->cost == entry.cost);
    BOOST_CHECK(read->expires - read->created == entry.expires - entry.created);
    BOOST_CHECK(read->expires < entry.expires + 10ms && read->expires > entry.expires - patience);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(layouts, StoreFixture)

BOOST_AUTO_TEST_CASE(reads_what_was_filled_whatever_the_hint) {
  for (const Layout layout : all_layouts) {
    BOOST_CHECK(!rig.read("none", layout) && !rig.read("none", layout, 3));
    // A smaller result follows a larger one under the same key.
    for (const std::uint32_t rows : {4100U, 401U, 400U, 2U, 0U, 1U}) {
      const cache::Entry entry = numbered_entry("key", rows, rows);
      BOOST_TEST_REQUIRE(rig.fill(entry, layout));
      for (const std::uint32_t hint : {0U, 1U, rows + 5})
        BOOST_TEST_CONTEXT("layout " << static_cast<int>(layout) << ", rows " << rows << ", hint " << hint) {
          check_round_trip(entry, layout, hint);
        }
    }
  }
  BOOST_TEST(rig.store.counts().damaged == 0U);
}

BOOST_AUTO_TEST_CASE(keys_have_the_documented_names_and_one_expiry) {
  const std::pair<Layout, std::string> kinds[] = {{Layout::string, "string"}, {Layout::hash, "hash"}};
  for (const auto& [layout, kind] : kinds) {
    server.command({"FLUSHALL"});
    BOOST_TEST_REQUIRE(rig.fill(numbered_entry("key", 900), layout));
    const std::string set = name("resultset." + kind + ":{}");
    BOOST_TEST(rig.store.redis_key("key", layout) == set);
    BOOST_TEST(server.command({"SCARD", set}).integer == 900);
    BOOST_TEST(server.command({"SISMEMBER", set, name("row." + kind + ":{}:899")}).integer == 1);
    BOOST_TEST(server.command({"TYPE", name("row." + kind + ":{}:0")}).text == kind);
    BOOST_TEST(server.command({"DBSIZE"}).integer == 902);
    std::set<std::int64_t> expiries;
    for (const std::string& key : server.keys()) expiries.insert(rig.call({"PEXPIRETIME", key}).integer);
    BOOST_TEST((expiries.size() == 1 && *expiries.begin() > 0));
  }
  BOOST_TEST(server.command({"HGET", name("row.hash:{}:7"), "name"}).text == "item 7");
  server.command({"FLUSHALL"});
  BOOST_TEST_REQUIRE(rig.fill(numbered_entry("key", 900), Layout::packed));
  BOOST_TEST(server.keys() == CommandLine{name("resultset.packed:{}")});
}

BOOST_AUTO_TEST_CASE(anything_missing_foreign_or_damaged_is_a_miss) {
  const std::vector<std::pair<Layout, std::vector<CommandLine>>> harms = {
      {Layout::string,
       {{"DEL", "row.string:{}:0"},
        {"DEL", "row.string:{}:2"},
        {"PEXPIREAT", "row.string:{}:1", "1"},
        {"SET", "row.string:{}:1", "\0011\006item 9"},
        {"APPEND", "row.string:{}:1", "x"},
        {"COPY", "row.string:{}:0", "row.string:{}:1", "REPLACE"},
        {"COPY", "resultset.string:{}", "row.string:{}:1", "REPLACE"},
        {"DEL", "resultset.string:{}"},
        {"SET", "resultset.string:{}", "x"},
        {"SREM", "resultset.string:{}", "row.string:{}:1"},
        {"DEL", "meta:{}"},
        {"PERSIST", "meta:{}"},
        {"SET", "meta:{}", "short", "KEEPTTL"},
        {"SET", "meta:{}", std::string(200, '\xFF'), "KEEPTTL"},
        {"SETRANGE", "meta:{}", "12", "\2"},
        {"SETRANGE", "meta:{}", "22", "x"},
        {"COPY", "resultset.string:{}", "meta:{}", "REPLACE"}}},
      {Layout::hash,
       {{"DEL", "row.hash:{}:1"},
        {"HSET", "row.hash:{}:1", "name", "other"},
        {"HSET", "row.hash:{}:1", "extra", "1"},
        {"HDEL", "row.hash:{}:1", "name"},
        {"SET", "row.hash:{}:1", "x"},
        {"DEL", "resultset.hash:{}"}}},
      {Layout::packed,
       {{"DEL", "resultset.packed:{}"},
        {"APPEND", "resultset.packed:{}", "x"},
        {"SETRANGE", "resultset.packed:{}", "22", "x"},
        {"SET", "resultset.packed:{}", "", "KEEPTTL"},
        {"PERSIST", "resultset.packed:{}"}}},
  };
  for (const auto& [layout, commands] : harms) {
    for (CommandLine harm : commands) {
      BOOST_TEST_INFO_SCOPE(harm[0] << ' ' << harm[1]);
      // Each fill also has to mend the harm before.
      BOOST_TEST_REQUIRE(rig.fill(numbered_entry("key", 3), layout));
      BOOST_REQUIRE(rig.read("key", layout));
      for (std::string& word : harm) word = name(word);
      BOOST_REQUIRE(server.command(harm).kind != RedisReply::Kind::error);
      BOOST_CHECK(!rig.read("key", layout) && !rig.read("key", layout, 3));
      BOOST_CHECK(!rig.run(rig.store.read_page("key", layout, 0, 3)).entry);
    }
  }
  BOOST_TEST(rig.store.counts().damaged > 0U);
}

BOOST_AUTO_TEST_CASE(an_entry_under_anothers_id_is_a_miss) {
  BOOST_TEST_REQUIRE(rig.fill(numbered_entry("key", 0), Layout::string));
  BOOST_TEST_REQUIRE(rig.fill(numbered_entry("key", 1), Layout::packed));
  for (const std::string pattern : {"meta:{}", "resultset.packed:{}"})
    BOOST_TEST(server.command({"COPY", name(pattern), name(pattern, "other")}).integer == 1);
  BOOST_CHECK(!rig.read("other", Layout::string) && !rig.read("other", Layout::packed));
  BOOST_CHECK(!rig.read("key", Layout::hash));
}

BOOST_AUTO_TEST_CASE(a_copy_expires_with_redis_and_never_after_its_ttl) {
  const cache::Entry entry = numbered_entry("key", 1);
  BOOST_TEST_REQUIRE(rig.fill(entry, Layout::string));
  server.command({"EXPIRE", name("meta:{}"), "100000"});
  check_round_trip(entry, Layout::string, 1);
  server.command({"EXPIRE", name("meta:{}"), "100"});
  const auto shortened = rig.read("key", Layout::string);
  BOOST_CHECK(shortened && shortened->expires <= cache::Clock::now() + 100s);

  cache::Entry expired = entry;
  expired.expires = cache::Clock::now();
  for (const Layout layout : all_layouts) BOOST_TEST(!rig.fill(expired, layout));
}

BOOST_AUTO_TEST_CASE(a_page_needs_only_its_own_rows) {
  struct Case {
    std::uint64_t first, count;
    std::size_t rows;
  };
  const Case cases[] = {{1, 1, 1},    {20, 10, 10},       {5, 0, 0},        {2490, 20, 10},
                        {2500, 5, 0}, {100, ~0ULL, 2400}, {~0ULL, ~0ULL, 0}};
  for (const Layout layout : all_layouts) {
    BOOST_TEST_REQUIRE(rig.fill(numbered_entry("key", 2500), layout));
    server.command({"DEL", name("row.string:{}:0"), name("row.hash:{}:0")});
    for (const Case& one : cases) {
      BOOST_TEST_INFO_SCOPE("layout " << static_cast<int>(layout) << ", from " << one.first);
      const store::Page page = rig.run(rig.store.read_page("key", layout, one.first, one.count));
      BOOST_REQUIRE(page.entry);
      BOOST_TEST(page.total_rows == 2500U);
      const cache::Entry expected = numbered_entry("key", one.rows, one.first);
      BOOST_CHECK(page.entry->result == expected.result && page.entry->stamp == expected.stamp);
    }
  }
}

BOOST_AUTO_TEST_CASE(hashes_keep_nulls_and_repeated_names_apart) {
  const auto null = std::nullopt;
  const cache::Entry entry =
      entry_of("key", {{"a"}, {"a#3"}, {"a"}, {"#null"}, {""}},
               {{"1", "2", "3", "4", "5"}, {null, null, null, null, null}, {"", null, "\0\xFB"sv, null, ""}});
  BOOST_TEST_REQUIRE(rig.fill(entry, Layout::hash));
  check_round_trip(entry, Layout::hash, 0);
  BOOST_TEST(server.command({"HKEYS", name("row.hash:{}:0")}).texts() ==
             (CommandLine{"a", "a#3", "a#3#3", "#null#4", ""}));

  const cache::Entry wide =
      entry_of("key", std::vector<TestColumn>(4096, {"c"}), {std::vector<wire::Cell>(4096, "v")});
  BOOST_TEST_REQUIRE(rig.fill(wide, Layout::hash));
  check_round_trip(wide, Layout::hash, 1);
}

BOOST_AUTO_TEST_CASE(hashes_hold_binary_values_as_text) {
  using wire::Type;
  struct Case {
    TestColumn column;
    std::string_view bytes, text;
  };
  const Case cases[] = {
      {{"v", Type::tiny}, "\xFF", "-1"},
      {{"v", Type::tiny, true}, "\xFF", "255"},
      {{"v", Type::year, true}, "\xE8\x07", "2024"},
      {{"v", Type::medium}, "\xFE\xFF\xFF\xFF", "-2"},
      {{"v", Type::big}, "\0\0\0\0\0\0\0\x80"sv, "-9223372036854775808"},
      {{"v", Type::big, true}, "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF", "18446744073709551615"},
      {{"v", Type::single}, "\xCD\xCC\xCC\x3D", "0.1"},
      {{"v", Type::real}, "\0\0\0\0\0\0\0\x80"sv, "-0"},
      {{"v", Type::real}, "\1\0\0\0\0\0\0\0"sv, "5e-324"},
      {{"v", Type::date}, "", "0000-00-00"},
      {{"v", Type::date}, "\xE8\x07\2\x1D", "2024-02-29"},
      {{"v", Type::datetime}, "\xE8\x07\2\x1D\x17\0\5"sv, "2024-02-29 23:00:05"},
      {{"v", Type::timestamp}, "\xE8\x07\2\x1D\0\0\0\7\0\0\0"sv, "2024-02-29 00:00:00.000007"},
      {{"v", Type::time}, "", "00:00:00"},
      {{"v", Type::time}, "\1\x22\0\0\0\x16\x3B\x3B"sv, "-838:59:59"},
      {{"v", Type::time}, "\0\0\0\0\0\0\0\0\1\0\0\0"sv, "00:00:00.000001"},
      {{"v", Type::new_decimal}, "1.50", "1.50"},
  };
  for (const Case& one : cases) {
    BOOST_TEST_INFO_SCOPE(one.text);
    const cache::Entry entry = entry_of("key", {one.column}, {{one.bytes}, {std::nullopt}}, true);
    BOOST_TEST_REQUIRE(rig.fill(entry, Layout::hash));
    BOOST_TEST(server.command({"HGET", name("row.hash:{}:0"), "v"}).text == one.text);
    check_round_trip(entry, Layout::hash, 2);
  }
}

BOOST_AUTO_TEST_CASE(a_full_redis_takes_nothing_and_still_serves) {
  BOOST_TEST_REQUIRE(rig.fill(numbered_entry("old", 3), Layout::hash));
  server.command({"CONFIG", "SET", "maxmemory", "1"});
  for (const Layout layout : all_layouts)
    for (const std::size_t rows : {3U, 900U}) BOOST_TEST(!rig.fill(numbered_entry("key", rows), layout));
  BOOST_TEST(server.command({"DBSIZE"}).integer == 5);
  BOOST_CHECK(rig.read("old", Layout::hash));
  server.command({"CONFIG", "SET", "maxmemory", "0"});
}

BOOST_AUTO_TEST_CASE(fills_start_later_and_are_bounded) {
  const auto entry = std::make_shared<const cache::Entry>(numbered_entry("key", 1));
  const auto held = std::make_shared<int>();
  BOOST_TEST_REQUIRE(rig.recovers());
  server.freeze();
  rig.post([&] {
    for (int i = 0; i < 1100; ++i) rig.store.fill(entry, Layout::packed, held);
  });
  BOOST_TEST(eventually([&] { return rig.store.counts().dropped_fills == 76 && held.use_count() == 1025; }));
  server.thaw();
  BOOST_TEST(eventually([&] { return rig.store.counts().fills == 1024U; }));
  BOOST_TEST(held.use_count() == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
