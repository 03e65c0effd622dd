#include "written_shop.hpp"

#include <boost/algorithm/string/split.hpp>
#include <boost/test/unit_test.hpp>

#include "cache/tags.hpp"

namespace rowstash::test {
namespace {

std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> parts;
  if (!text.empty()) boost::split(parts, text, [separator](char c) { return c == separator; });
  return parts;
}

sql::Definitions shop_tables() {
  const sql::ColumnType text{"varchar(300)", "utf8mb4_general_ci"};
  const sql::Column id{.name = "id", .type = sql::ColumnType("int"), .nullable = false};
  sql::Table items{.name = {"shop", "items"},
                   .engine = "InnoDB",
                   .indexes = {{"PRIMARY", true, {0}}, {"owned", false, {1, 3}}}};
  items.columns = {id,
                   {"owner", sql::ColumnType("int")},
                   {"score", sql::ColumnType("int")},
                   {"name", text},
                   {"views", sql::ColumnType("int")},
                   {"made", sql::ColumnType("date")}};
  sql::Table users{.name = {"shop", "users"}, .engine = "InnoDB", .indexes = {{"PRIMARY", true, {0}}}};
  users.columns = {id, {"name", text}, {"active", sql::ColumnType("int")}};
  return {.tables = {items, users}};
}

wire::ResultSet result_of(std::string_view text) {
  const std::vector<std::string> rows = split_at(text, ';');
  const std::vector<std::string> first = split_at(rows.empty() ? "1" : rows[0], ',');
  wire::ResultSet result{.column_count = static_cast<std::uint32_t>(first.size())};
  wire::put_frame(result.head, 1, std::string(1, static_cast<char>(first.size())));
  for (const std::string& value : first) {
    const wire::Type type = sql::Value::parse_number(value).is_number() ? wire::Type::integer
                            : sql::Value::parse_date(value).has_date()  ? wire::Type::date
                                                                        : wire::Type::var_string;
    // Six empty names, the size of the rest, utf8mb4, and no length, flags or decimals.
    std::string definition = std::string(6, '\0') + "\x0C\x2D" + std::string(5, '\0');
    wire::put_fixed(definition, static_cast<std::uint8_t>(type), 6);
    wire::put_frame(result.head, 2, definition);
  }
  for (const std::string& row : rows) {
    const std::vector<std::string> values = split_at(row, ',');
    std::vector<wire::Cell> cells(values.begin(), values.end());
    std::ranges::replace(cells, wire::Cell("-"), wire::Cell());
    result.add_row(wire::encode_row(cells, {}, false));
  }
  return result;
}

/// The cells borrow from `values`.
std::vector<cache::ImageCell> image_of(const sql::Table& table, std::vector<std::string>& values) {
  using State = cache::ImageCell::State;
  std::vector<cache::ImageCell> cells;
  for (std::string& value : values) {
    if (value == "-" || value == "?") {
      cells.push_back({value == "-" ? State::null : State::absent});
      continue;
    }
    const sql::ColumnType::Kind kind = table.columns.at(cells.size()).type.kind;
    const std::string text = kind == sql::ColumnType::Kind::text ? "" : std::exchange(value, "");
    const sql::DateTime day = sql::Value::parse_date(text).fields();
    if (kind == sql::ColumnType::Kind::integer) wire::put_fixed(value, std::stoi(text), 4);
    if (kind == sql::ColumnType::Kind::date)
      wire::put_fixed(value, day.year << 9 | day.month << 5 | day.day, 3);
    cells.push_back({State::present, value});
  }
  return cells;
}

}  // namespace

WrittenShop::WrittenShop(std::size_t history_bytes)
    : ledger(std::chrono::hours(1), 1 << 16, history_bytes), catalog_(shop_tables()) {
  ledger.history().begin_life({1, position});
  ledger.begin_life(1, position);
  ledger.confirm(now);
}

void WrittenShop::cache(std::string sql, std::string_view rows) {
  sql_ = std::move(sql);
  sql::Scan scan;
  sql::scan(sql_, {}, scan);
  const sql::Analysis analysis = sql::analyze(scan, "shop", &catalog_);
  BOOST_TEST_REQUIRE(!analysis.refusal, sql_ << ": " << analysis.refusal.reason);
  entry = {.key = "key",
           .result = result_of(rows),
           .stamp = {1, position},
           .tags = cache::read_tags({*analysis.footprint, scan, {}, conventions}),
           .created = now,
           .expires = now + std::chrono::hours(1),
           .arrived = now};
}

void WrittenShop::write(std::string_view name, std::string_view before, std::string_view after) {
  const sql::Table& table = *catalog_.table("shop", name);
  std::vector<std::string> old_values = split_at(before, ','), new_values = split_at(after, ',');
  const auto old_image = image_of(table, old_values), new_image = image_of(table, new_values);
  std::vector<cache::Tag> tags;
  cache::add_row_tags(table, old_image, new_image, tags);
  ledger.history().add(cache::table_tag(table.name), ++position, old_image, new_image, tags);
  tags.push_back(cache::table_tag(table.name));
  for (const cache::Tag tag : tags) ledger.touch(tag, position);
  ledger.history().set_complete(++position);
}

void WrittenShop::answer_probe(std::string_view rows) {
  entry.probes.push_back(
      {look.value_or(cache::Look{}).probe, std::make_shared<const wire::ResultSet>(result_of(rows)), now});
}

cache::Demand WrittenShop::demand() const {
  cache::Demand made{entry.key, entry.tags, std::chrono::hours(1), {ledger.privilege_epoch(), 0}};
  if (snapshot) made.barrier = now;
  made.snapshot = snapshot;
  made.snapshot_after = snapshot_after;
  return made;
}

cache::Verdict WrittenShop::verdict(const std::string& other) {
  sql::Scan scan;
  sql::scan(other.empty() ? sql_ : other, {}, scan);
  const sql::Analysis analysis = sql::analyze(scan, "shop", &catalog_);
  cache::Review review({.footprint = analysis.footprint.get(),
                        .text = scan.text,
                        .dialect = scan.dialect,
                        .conventions = conventions});
  cache::Demand asked = demand();
  asked.review = &review;
  const cache::Verdict found = cache::judge(entry, asked, ledger, 0, now);
  look = review.last();
  why = cache::is_fresh(found) ? "" : review.describe_last();
  return found;
}

bool WrittenShop::is_quick() const {
  return cache::judge(entry, demand(), ledger, 0, now) == cache::Verdict::serve;
}

}  // namespace rowstash::test
