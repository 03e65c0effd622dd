#include "world.hpp"

#include <fmt/format.h>

#include <sstream>

#include "cache/definition_tags.hpp"
#include "cache/tags.hpp"
#include "rows/load_sql.hpp"
#include "support/fake_probe.hpp"

namespace rowstash::test {
namespace {

using namespace std::chrono_literals;

const sql::TableName the_table{"shop", "t"};
World* the_world = nullptr;

sql::CatalogPtr catalog_at(int definition) {
  sql::Table table{.name = the_table, .engine = "InnoDB"};
  table.columns = {{.name = "id", .type = sql::ColumnType("int"), .nullable = false},
                   {"v", sql::ColumnType("int")},
                   {"pad", sql::ColumnType("int")},
                   {"link", sql::ColumnType("int")},
                   {"made", sql::ColumnType("date")}};
  if (definition % 2 == 0) table.indexes = {{"PRIMARY", true, {0}}};
  return std::make_shared<const sql::Catalog>(sql::Definitions{.tables = {table}});
}

std::string column_named(std::string_view name, wire::Type type) {
  std::string definition(4, '\0');
  wire::put_lenenc_string(definition, name);
  // No original name, the size of the rest, utf8mb4, and no length, flags or decimals.
  definition += std::string("\0\x0C\x2D\0\0\0\0\0", 8);
  wire::put_fixed(definition, static_cast<std::uint8_t>(type), 6);
  return definition;
}

/// The cells of a row as the log has them, or none if the row does not exist.
std::vector<std::string> logged_bytes(const TableState& state, int id) {
  const std::optional<TableRow>& row = state.by_id.at(id);
  std::vector<std::string> cells;
  if (!row) return cells;
  for (const int value : {id, row->v, row->pad, row->link})
    wire::put_fixed(cells.emplace_back(), static_cast<std::uint64_t>(value), 4);
  wire::put_fixed(cells.emplace_back(), 2020 << 9 | 1 << 5 | 5, 3);
  return cells;
}

std::vector<cache::ImageCell> image_of(const std::vector<std::string>& cells) {
  std::vector<cache::ImageCell> image;
  image.reserve(cells.size());
  for (const std::string& cell : cells) image.push_back({cache::ImageCell::State::present, cell});
  return image;
}

std::vector<int> values_for(const Question& question, const TableState& state) {
  std::vector<int> values;
  for (int id = question.first; id <= question.last && question.after_day < 5; ++id) {
    std::optional<TableRow> row = state.by_id.at(id);
    if (row && question.follows_link) row = state.by_id.at(row->link);
    if (row) values.push_back(row->v);
  }
  if (question.limit == 0) return values;
  values.erase(values.begin(),
               values.begin() + std::min<std::ptrdiff_t>(question.offset, std::ssize(values)));
  values.resize(std::min<std::size_t>(values.size(), question.limit));
  return values;
}

constexpr std::string_view joined_read = "SELECT f.v, f.made FROM t n JOIN t f ON f.id = n.link WHERE n.";

}  // namespace

std::string Question::sql() const {
  const std::string rows =
      first == last ? fmt::format("id = {}", first) : fmt::format("id BETWEEN {} AND {}", first, last);
  if (follows_link) return std::string(joined_read) + rows;
  if (is_computed)
    return fmt::format("SELECT v, made FROM t held WHERE id BETWEEN {} AND {} AND pad <> {}", first, last,
                       -1 - offset);
  return "SELECT v, made FROM t WHERE " + rows +
         (after_day != 0 ? fmt::format(" AND made > '2020-01-0{}'", after_day) : "") +
         (limit != 0 ? fmt::format(" ORDER BY id LIMIT {} OFFSET {}", limit, offset) : "");
}

std::optional<Question> Question::parse(std::string_view sql) {
  const bool follows_link = sql.starts_with(joined_read);
  if (!follows_link && !sql.starts_with("SELECT v, made FROM t")) return std::nullopt;
  if (follows_link) sql.remove_prefix(joined_read.size());
  const auto number_after = [sql](std::string_view words, int otherwise) {
    const std::size_t at = sql.find(words);
    return at == std::string_view::npos ? otherwise : std::stoi(std::string(sql.substr(at + words.size())));
  };
  const int first = number_after("id = ", number_after("BETWEEN ", 0));
  return Question{.first = first,
                  .last = number_after(fmt::format("BETWEEN {} AND ", first), first),
                  .after_day = number_after("-01-0", 0),
                  .follows_link = follows_link,
                  .offset = number_after("OFFSET ", 0),
                  .limit = number_after("LIMIT ", 0),
                  .is_computed = sql.find(" held ") != std::string_view::npos};
}

wire::ResultSet Answer::from(const TableState& state) const {
  const std::string origin =
      question.is_computed
          ? fmt::format("0 0 0 0 0 0 {} 0 0", grants)
          : fmt::format("{} {} {} {:d} {} {} {} {} {}", question.first, question.last, question.after_day,
                        question.follows_link, question.offset, question.limit, grants,
                        read_at.time_since_epoch().count(), ttl.count());
  wire::ResultSet result{.column_count = 2};
  wire::put_frame(result.head, 1, "\2");
  wire::put_frame(result.head, 2, column_named(std::to_string(state.definition), wire::Type::integer));
  wire::put_frame(result.head, 3, column_named(origin, wire::Type::date));
  for (const int v : values_for(question, state)) {
    const std::string value = std::to_string(v);
    result.add_row(wire::encode_row(std::vector<wire::Cell>{value, "2020-01-05"}, {}, false));
  }
  return result;
}

Answer Answer::of(const wire::ResultSet& result) {
  Answer answer;
  std::int64_t read_at = 0, ttl = 0;
  std::istringstream(std::string(result.columns().at(1).name)) >> answer.question.first >>
      answer.question.last >> answer.question.after_day >> answer.question.follows_link >>
      answer.question.offset >> answer.question.limit >> answer.grants >> read_at >> ttl;
  answer.read_at = cache::Time(cache::Clock::duration(read_at));
  answer.ttl = policy::Duration(ttl);
  return answer;
}

// The ledger is small, so that tags share slots.
World::World(unsigned seed)
    : logs_every_write(seed % 4 != 0),
      clients_write(seed % 3 != 0),
      has_if_down(seed % 5 != 0),
      pool_size(seed % 7 < 3 ? seed % 7 : 0),
      services(
          [this] {
            the_world = this;
            return config();
          },
          256),
      random_(seed),
      is_restless_(seed % 2 != 0),
      is_steady_(seed % 7 == 2) {
  ledger_.privileges().salt = seed;
  change_policy();
  lose_log();
  keep_contact();
}

World& World::current() {
  return *the_world;
}

policy::Config World::config() const {
  policy::Config config{.mysql = {{"server", server_port}}, .redis = policy::RedisUrl(), .log_level = "off"};
  for (std::size_t i = 1; i <= replica_count; ++i)
    config.mysql.other_addresses.push_back({"replica", static_cast<std::uint16_t>(server_port + i)});
  config.cache.defaults = policies.back();
  config.cache.memory = 16'000;  // So little that entries are evicted.
  config.cache.history = 1 << 20;
  config.cache.max_lag = max_lag;
  config.cache.max_wait = max_wait;
  config.has_max_stale = policies.back().max_stale.count() > 0;
  config.longest_if_down = has_if_down ? 200ms : 0ms;
  if (pool_size != 0) config.pools = {{.user = pooled_user, .password = "", .size = pool_size}};
  return config;
}

io::Task<> World::pause() {
  return io::sleep(std::chrono::nanoseconds(below(below(60) == 0 ? 30'000'000 : 1'600'000)));
}

void World::run_on(io::Loop& loop) {
  if (services.held_rows) loop.spawn(load_rows());
  step_on(loop);
}

void World::step_on(io::Loop& loop) {
  Scheduler::current().post_at(now + std::chrono::microseconds(below(200)), loop, [this, &loop] {
    step();
    step_on(loop);
  });
}

void World::step() {
  for (std::size_t state = visible + 1; state-- > 0 && !states[state].visible_by;)
    states[state].visible_by = now;
  keep_contact();
  replicate();
  if (below(2000) == 0) is_calm_ = below(3) != 0;
  const std::size_t choice = below(10'000);
  if (choice < 3000) return follow();
  if (choice < 6000) return sample();
  // As when a semi-synchronous replica is slow to answer.
  if (is_steady_ && below(100) == 0) hidden_until_ = now + std::chrono::milliseconds(below(25));
  if (choice < 8000 && visible + 1 < states.size() && now >= hidden_until_) ++visible;
  if (choice < 8800) return;
  if (choice < 9200) return fill_from_another_proxy();
  // Changes to definitions and grants end most hits, so there are stretches with few of them.
  if (choice >= 9800 && choice < 9960 && is_calm_ && below(8) != 0) return;
  if (is_steady_ && below(choice >= 9800 ? 40 : 4) != 0) return;
  if (choice < 9700) {
    commit_row(logs_every_write);
  } else if (choice < 9800) {
    stalled_until_ = std::max(stalled_until_, now + std::chrono::microseconds(below(8000)));
  } else if (choice < 9810) {
    if (!is_down_) define_through_proxy();
  } else if (choice < 9900) {
    if (below(4) == 0 || is_restless_) commit_ddl();
  } else if (choice < 9960) {
    if (below(4) == 0 || !is_restless_) change_grants();
  } else if (choice < 9985) {
    change_policy();
  } else if (choice < 9995) {
    stalled_until_ = now + std::chrono::milliseconds(below(90));
  } else {
    lose_log();
  }
}

std::size_t World::commit(TableState next, bool is_logged) {
  next.is_logged = is_logged;
  next.committed = now;
  next.visible_by.reset();
  states.push_back(next);
  return states.size() - 1;
}

std::size_t World::commit_row(bool is_logged) {
  TableState next = states.back();
  // Joins start from the first rows, so the row that one of them links to is written more than its share.
  const std::optional<TableRow>& near = next.by_id.at(below(2));
  std::optional<TableRow>& row = next.by_id.at(near && below(2) == 0 ? near->link : below(TableState::rows));
  const int unused = static_cast<int>(states.size());
  const int step = static_cast<int>(1 + below(TableState::rows - 1));
  const std::size_t choice = below(10);
  if (!row)
    row = TableRow{unused, unused, step};
  else if (choice == 0)
    row.reset();
  else if (choice < 3)
    row->link = (row->link + step) % TableState::rows;
  else
    (choice < 7 ? row->v : row->pad) = unused;
  return commit(next, is_logged);
}

void World::move_link(std::size_t id) {
  TableState next = states.back();
  std::optional<TableRow>& row = next.by_id.at(id);
  if (!row) return;
  row->link = (row->link + 1) % TableState::rows;
  visible = commit(next, logs_every_write);
  stalled_until_ = std::max(stalled_until_, now + 3ms);
}

std::size_t World::commit_ddl() {
  TableState next = states.back();
  ++next.definition;
  return commit(next);
}

// Its wait for the log runs out, and its client is answered.
void World::define_through_proxy() {
  defined_here = visible = commit_ddl();
  ledger_.note_unheard(std::nullopt, now);
  hold_until_followed(defined_here);
}

// It is followed at once, so that what a login got is never in doubt.
void World::change_grants() {
  TableState next = states.back();
  ++next.grants;
  visible = commit(next);
  stalled_until_ = now;
  while (followed < visible) follow();
}

void World::change_policy() {
  policy::Policy& next = policies.emplace_back();
  next.paging = below(3) == 0;
  next.ttl = below(3) == 0 && !is_steady_ ? 15ms : 400ms;
  next.ttl_is_set = next.hold_rows = next.replicas = true;
  const std::size_t freshness = below(6);
  next.strict = freshness == 0;
  if (freshness == 1 || freshness == 2) next.allow_stale(below(2) == 0 ? 12ms : 70ms);
  if (has_if_down && (freshness == 2 || freshness == 3)) next.if_down = 70ms;
  if (const auto reloaded = services.reload(); !reloaded.ok) throw std::logic_error(reloaded.message);
}

// The proxy hears nothing in an outage. Commits go on, as they may behind a broken network.
void World::keep_contact() {
  if (below(2500) == 0) stalled_until_ = down_until_ = now + std::chrono::milliseconds(below(120));
  const bool was_down = std::exchange(is_down_, now < down_until_);
  if (is_down_ && !was_down) ledger_.pause_hits(cache::HitPause::contact);
  if (was_down && !is_down_) ledger_.resume_hits(cache::HitPause::contact);
  if (!has_if_down) return;
  engine::Contact& contact = services.engine.contact;
  if (!is_down_) return contact.on_answer(now);
  contact.on_unreachable(now);
  contact_lost = contact.answered();
  down_at = now;
}

// The proxy learns only now and then what a replica has.
void World::replicate() {
  const std::size_t number = below(replica_count);
  std::size_t& state = applied.at(number);
  cache::Time& stalled_until = replica_stalled_until_.at(number);
  if (below(300) == 0) stalled_until = now + std::chrono::milliseconds(below(30));
  if (now >= stalled_until && state + 1 < states.size()) ++state;
  if (!logs_every_write || below(2) == 0) return;
  const cache::Time complete_at = state + 1 < states.size() ? states[state + 1].committed - 1ns : now - 1ns;
  services.engine.replicas.hosts.at(number + 1)
      .publish(state >= origin_ ? cache::Moment{{life_, position_of(state)}, complete_at} : cache::Moment(),
               now);
}

void World::hold_until_followed(std::size_t state) {
  ledger_.pause_hits(cache::HitPause::contact);
  holds_.push_back(state);
}

io::Task<> World::load_rows() {
  for (rows::HeldRows& held = *services.held_rows;;) {
    co_await pause();
    held.store.tidy(now);
    // Rows that are dropped now and then have to be loaded more often.
    if (below(40) == 0) held.store.drop(the_table);
    std::optional<rows::LoadOrder> order = held.earnings.next(now);
    if (order) co_await load(std::move(*order));
    held.earnings.age(now + std::chrono::minutes(seen["rounds of loading"]++));
  }
}

// Each row is read from whatever is visible by then, as it is by a load of many statements.
io::Task<> World::load(rows::LoadOrder order) {
  using State = rows::Loading::State;
  rows::Loading loading(services.held_rows->store, services.held_rows->earnings, ledger_, std::move(order),
                        now);
  const std::function<sql::CatalogPtr()> present = [this] { return catalog; };
  State state = loading.on_stamp(present, now);
  for (; state == State::awaiting_stamp; state = loading.on_stamp(present, now)) co_await pause();
  if (state != State::reading) co_return;
  const std::size_t first_state = visible;
  const cache::Life life = life_;
  rows::Row::Builder builder(loading.layout());
  for (int id = 0; id < TableState::rows; ++id) {
    co_await pause();
    const std::vector<std::string> cells = logged_bytes(states[visible], id);
    if (cells.empty()) continue;
    for (const std::size_t column : loading.layout().by_place)
      builder.add(sql::Value::of_image(cells[column], loading.layout().table().columns[column].type));
    if (!loading.add(builder.finish())) break;
  }
  seen["loads beside a write"] += visible != first_state ? 1 : 0;
  if (loading.on_read(now) != State::syncing_log) co_return;
  const bool synced = co_await services.log->sync();
  seen["loads that lost the log"] += life != life_ ? 1 : 0;
  loading.on_synced(synced, now);
}

void World::follow() {
  if (now < stalled_until_ || followed + 1 == states.size()) return;
  const TableState &before = states[followed], &after = states[followed + 1];
  const cache::Position position = position_of(++followed);
  if (after.grants != before.grants) {
    const cache::Tag account = cache::account_tag(sql::account_name("app"));
    ledger_.privileges().note({&account, 1}, now);
    ledger_.touch_definition(account, position);
    now += 1us;
  } else if (after.definition != before.definition) {
    ledger_.touch_definition(cache::definition_tag(the_table), position);
    catalog = catalog_at(after.definition);
    ++catalog_version;
  } else if (below(30) == 0) {
    ledger_.touch_everything(position);
  } else if (after.is_logged) {
    touch_row(before, after);
  }
  ledger_.history().set_complete(position);
}

void World::touch_row(const TableState& before, const TableState& after) {
  int id = 0;
  while (before.by_id.at(id) == after.by_id.at(id)) ++id;
  const std::vector<std::string> old_bytes = logged_bytes(before, id), new_bytes = logged_bytes(after, id);
  const std::vector<cache::ImageCell> old_image = image_of(old_bytes), new_image = image_of(new_bytes);
  ++seen[old_image.empty() ? "inserts" : new_image.empty() ? "deletes" : "updates"];
  std::vector<cache::Tag> tags{cache::table_tag(the_table)};
  cache::add_row_tags(catalog->tables().front(), old_image, new_image, tags);
  ledger_.history().add(tags.front(), position_of(followed), old_image, new_image, tags);
  for (const cache::Tag tag : tags) ledger_.touch(tag, position_of(followed));
  if (!services.held_rows) return;
  cache::TableChange change(the_table);
  change.add(catalog, catalog->tables().front(), {old_image, new_image}, cache::History::longest_value);
  services.held_rows->store.on_transaction({position_of(followed), {&change}});
}

void World::sample() {
  ledger_.set_visible(position_of(std::min(visible, followed)));
  for (std::size_t released = std::erase_if(holds_, [&](std::size_t state) { return state <= followed; });
       released > 0; --released)
    ledger_.resume_hits(cache::HitPause::contact);
  if (is_down_) return;
  if (!asked_) {
    asked_.emplace(now, states.size() - 1);
  } else if (followed >= asked_->second) {
    ledger_.confirm(asked_->first);
    ledger_.set_synced(asked_->first);
    asked_.reset();
  }
}

// What was not yet followed is never seen, and positions start again.
void World::lose_log() {
  origin_ = followed = visible = states.size() - 1;
  asked_.reset();
  catalog = catalog_at(states.back().definition);
  ++catalog_version;
  ledger_.history().begin_life({++life_, position_of(origin_)});
  ledger_.begin_life(life_, position_of(origin_), cache::server_id(fake_identity), now);
  if (services.held_rows) services.held_rows->store.on_start({life_, position_of(origin_)});
  now += 1us;
}

std::shared_ptr<cache::Entry> World::read_redis(const std::string& key) {
  auto found = redis_.lower_bound(key);
  if (found != redis_.end() && below(20) == 0) ++found;
  if (found == redis_.end() || (found->first != key && below(4) != 0)) return nullptr;
  const cache::Entry& stored = found->second;
  return std::make_shared<cache::Entry>(cache::Entry{.key = stored.key,
                                                     .result = stored.result,
                                                     .stamp = stored.stamp,
                                                     .created = stored.created,
                                                     .expires = stored.expires});
}

void World::write_redis(const cache::Entry& entry) {
  constexpr std::size_t most = 40;
  if (redis_.size() == most)
    redis_.erase(std::next(redis_.begin(), static_cast<std::ptrdiff_t>(below(most))));
  redis_.erase(entry.key);
  redis_.emplace(entry.key, entry);
}

// That proxy has followed the log as far as it is visible, which may be further than this one has.
void World::fill_from_another_proxy() {
  const policy::Duration ttl = policies.back().ttl;
  for (auto& [key, stored] : redis_) {
    // Its connections are new, so it shares only the keys of connections that no change has come after.
    constexpr std::size_t peer_group_at = 32;
    if (key.at(peer_group_at) != 'c' || below(2) == 0) continue;
    const Answer old = Answer::of(stored.result);
    if (old.ttl.count() == 0) continue;
    const int grants = old.grants == Answer::fixed_grants ? old.grants : states.back().grants;
    stored.result = Answer{old.question, grants, now, ttl}.from(states[visible]);
    stored.stamp = {life_, position_of(visible)};
    stored.created = now;
    stored.expires = now + ttl;
  }
}

}  // namespace rowstash::test
