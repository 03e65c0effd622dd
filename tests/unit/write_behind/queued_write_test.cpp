#include "write_behind/queued_write.hpp"

#include <boost/test/unit_test.hpp>
#include <map>
#include <random>

#include "sql/value.hpp"

using namespace rowstash::write_behind;
using Fields = std::vector<std::string>;

namespace {

/// By row and column. A missing value is NULL.
using Model = std::map<std::pair<std::string, std::string>, long>;

void apply_to(Model& model, const QueuedWrite& change) {
  for (const Term& term : change.terms) {
    const std::pair cell(change.row, term.column);
    const auto units = static_cast<long>(sql::Value::parse_number(term.value).units(2).value_or(0));
    if (term.kind == Term::Kind::null) model.erase(cell);
    if (term.kind == Term::Kind::set) model[cell] = units;
    if (term.kind == Term::Kind::add && model.contains(cell)) model[cell] += units;
  }
}

}  // namespace

// This is users' data. If it has to change, so does format_version.
BOOST_AUTO_TEST_CASE(version_1_of_an_entry) {
  BOOST_TEST(format_version == 1);
  const Fields own = {"op",          "update", "schema",   "game",  "table",    "Teams", "key:id",    "-7",
                      "textkey:a:b", "x",      "add:gold", "-0.50", "set:name", "",      "null:note", ""};
  Fields all = own;
  all.insert(all.end(), {"born", "41", "row", "game.teams:-7,1'x"});
  const QueuedWrite change = QueuedWrite::from_fields(42, all).value_or(QueuedWrite{});
  BOOST_TEST(change.fields() == own, boost::test_tools::per_element());
  BOOST_TEST(change.describe() ==
             "update game.Teams (id = -7, a:b = x): gold += -0.50, name = , note = NULL");
  BOOST_TEST(change.born == 41);
  BOOST_TEST(table_id(change.table) == "game.teams");
  BOOST_TEST(pack_fields(Fields{"op", "", "1:,"}) == "2:op,0:,3:1:,,");
  BOOST_TEST(unpack_fields(pack_fields(all)) == all, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(an_entry_that_is_not_understood_is_not_half_applied) {
  for (const Fields& rest : {Fields{"set:a", "1"},
                             {"key:id", "1"},
                             {"key:id", "one", "set:a", "1"},
                             {"key:id", "1", "add:a", "1 OR 1"},
                             {"key:id", "1", "set:a", "1", "multiply:b", "2"},
                             {"key:id", "1", "set:a"}}) {
    Fields fields = {"op", "update", "schema", "s", "table", "t", "row", "r"};
    fields.insert(fields.end(), rest.begin(), rest.end());
    BOOST_TEST(!QueuedWrite::from_fields(1, fields), pack_fields(rest));
  }
  for (const char* packed : {"2:op", "9:op,", "op", ":"}) BOOST_TEST(unpack_fields(packed).empty());
}

BOOST_AUTO_TEST_CASE(merged_changes_leave_the_same_rows) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<QueuedWrite> changes;
    for (int i = 0; i < 30; ++i) {
      QueuedWrite change{.row = std::to_string(random() % 3)};
      change.terms.push_back({Term::Kind::key, "id", change.row});
      for (const char* column : {"a", "b"}) {
        const auto choice = random() % 10;
        const auto kind = choice == 0 ? Term::Kind::null : choice < 3 ? Term::Kind::set : Term::Kind::add;
        if (choice < 8)
          change.terms.push_back(
              {kind, column, sql::Value::of_units(static_cast<int>(random() % 200) - 100, 2).text});
      }
      changes.push_back(change);
    }
    Model expected = {{{"0", "a"}, 5}, {{"1", "b"}, 7}}, got = expected;
    const std::vector<QueuedWrite> merged = merge(changes);
    for (const QueuedWrite& change : changes) apply_to(expected, change);
    for (const QueuedWrite& change : merged) apply_to(got, change);
    BOOST_TEST((got == expected));
    BOOST_TEST(merged.size() <= 3U);
  }
}
