#include "ranking/keeper.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "mysql/connection.hpp"
#include "sql/quote.hpp"
#include "sql/text.hpp"

namespace rowstash::ranking {
namespace {

using namespace std::chrono_literals;

/// Changes are applied at once while the ranking has been read this lately, and otherwise at each tick.
constexpr auto read_lately = 1s;
constexpr auto tick = 50ms;
/// An idle ranking is checked, and its position moved on, this often.
constexpr auto heartbeat = 1s;
/// The longest that a reader waits for the keeper, and the keeper for a change to become visible.
constexpr auto max_wait = 200ms;
/// A build is quicker than reading more of the log than this.
constexpr std::uint64_t max_replay_bytes = 256 << 20;

/// It passes by itself, so it is not logged.
constexpr std::string_view waiting = "waiting for ";

std::string waiting_for(std::string_view what) {
  return std::string(waiting).append(what);
}

std::vector<sql::TableName> spellings_of(const sql::TableName& table, const sql::CatalogPtr& catalog) {
  std::vector<sql::TableName> names = {table, {sql::lower(table.schema), sql::lower(table.name)}};
  if (const sql::Table* known = catalog ? catalog->table(table.schema, table.name) : nullptr)
    names.push_back(known->name);
  return names;
}

/// Loads every row of one consistent read, which locks none, and gives their number.
std::uint64_t load_table(mysql::Connection& connection, const RankedTable& ranked, Writer& writer) {
  const sql::Table& table = *ranked.table;
  const std::vector<std::size_t> columns = ranked.columns_used();
  std::vector<sql::ColumnType> types;
  std::vector<std::string> selected;
  for (const std::size_t index : columns) {
    const sql::ColumnType& type = table.columns[index].type;
    const bool is_float = is_floating(type);
    types.push_back(is_float ? sql::ColumnType("double") : type);
    // The sum is a double, which the server prints in full.
    selected.push_back(sql::quote_name(table.columns[index].name) + (is_float ? " + 0e0" : ""));
  }

  writer.clear();
  std::uint64_t count = 0;
  std::vector<MemberChange> rows;
  try {
    connection.query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    connection.query("SET time_zone = '+00:00', sql_mode = '', character_set_results = binary");
    std::vector<sql::Value> row(table.columns.size());
    const auto on_row = [&](mysql::RowView cells) {
      for (std::size_t i = 0; i < columns.size(); ++i)
        row[columns[i]] = sql::Value::of_cell(cells[i], types[i], false);
      rows.push_back(ranked.change_for(row));
      if (++count % Writer::max_changes == 0) writer.write({}, std::exchange(rows, {}));
    };
    connection.stream(
        fmt::format("SELECT {} FROM {}", fmt::join(selected, ", "), sql::quote_name(table.name)), on_row);
    writer.write({}, rows);
  } catch (const std::runtime_error&) {
    // A ranking that does not fit must not keep Redis full.
    writer.clear();
    throw;
  }
  return count;
}

}  // namespace

Keeper::Keeper(policy::Ranking ranking, const Inputs& inputs)
    : ranking_(std::move(ranking)),
      inputs_(inputs),
      feed_(*inputs.log.rows()),
      spellings_(spellings_of(ranking_.table, inputs.catalog.current().catalog)),
      sets_(*inputs.redis, feed_.server_identity(), ranking_),
      backlog_(ranking_, [this] { on_news(); }) {
  feed_.subscribe(backlog_, spellings_);
  thread_ = std::thread([this] { run(); });
}

Keeper::~Keeper() {
  stopping_ = true;
  wake();
  {
    const std::lock_guard lock(mutex_);
    if (const auto connection = connection_.lock()) connection->interrupt();
  }
  thread_.join();
  feed_.unsubscribe(backlog_);
}

std::string Keeper::condition() const {
  const std::lock_guard lock(mutex_);
  return condition_;
}

io::Task<std::optional<Backlog::Status>> Keeper::catch_up() {
  const io::Time now = io::Clock::now();
  last_read_.store(now, std::memory_order_relaxed);
  const Backlog::Status wanted = backlog_.status();
  if (news_done_.value() < wanted.news) {
    wake();
    const bool in_time = co_await news_done_.reach(wanted.news, now + max_wait);
    if (!in_time || !ready_) co_return std::nullopt;
  }
  co_return wanted;
}

void Keeper::report_loss() {
  in_doubt_ = true;
  wake();
}

void Keeper::on_news() {
  if (io::Clock::now() < last_read_.load(std::memory_order_relaxed) + read_lately) wake();
}

void Keeper::wake() {
  wakes_.raise(++wake_count_);
}

void Keeper::run() {
  io::Loop loop;
  Writer writer(sets_, loop);
  io::Time next_check;
  while (!stopping_) {
    const std::uint64_t wakes = wakes_.value();
    const Backlog::Status wanted = backlog_.status();
    const bool must_check = in_doubt_.exchange(false) || !ready_ || io::Clock::now() >= next_check;
    if (must_check || wanted.news > news_done_.value()) {
      try {
        if (must_check) next_check = io::Clock::now() + heartbeat;
        set_condition(keep(wanted, must_check, writer, loop));
      } catch (const Overtaken&) {
        continue;
      } catch (const std::exception& error) {
        if (!stopping_) set_condition(error.what());
      }
      news_done_.raise(wanted.news);
    }
    // Until the sets are ready, neither readers nor writers hurry it.
    if (ready_)
      loop.block_on(wakes_.reach(wakes + 1, io::Clock::now() + tick));
    else
      loop.block_on(io::sleep(tick));
  }
}

std::string Keeper::keep(const Backlog::Status& wanted, bool must_check, Writer& writer, io::Loop& loop) {
  const auto snapshot = inputs_.catalog.current();
  if (!snapshot.catalog || snapshot.catalog->doubt(ranking_.table) != sql::Doubt::none)
    return waiting_for("the catalog");
  const RankedTable ranked = RankedTable::of(ranking_, *snapshot.catalog);
  if (!ranked.fault.empty()) return ranked.fault;
  if (must_check) writer.refresh();
  if (writer.is_anothers_turn()) return waiting_for("another proxy to build it");
  const auto visible = visible_stamp(wanted, loop);
  if (!visible) return waiting_for("the binary log");

  const auto& state = writer.state();
  const bool is_of_this_log = state && state->life == wanted.life && state->position >= wanted.hidden;
  const bool is_usable = is_of_this_log && state->signature == ranked.signature();
  // Another proxy has been quicker to see DDL.
  if (is_of_this_log && !is_usable && state->position > visible->position)
    return waiting_for("the binary log");
  if (!is_usable || !apply(*visible, writer)) {
    if (std::string fault = build(ranked, snapshot.version, *visible, writer, loop); !fault.empty())
      return fault;
    const auto built = visible_stamp(backlog_.status(), loop);
    if (built) apply(*built, writer);
  }
  return state && state->is_exact() ? "" : waiting_for("the changes made during its build");
}

// The log tells of a change before the server shows it, and the sets must not be first.
std::optional<cache::Stamp> Keeper::visible_stamp(const Backlog::Status& wanted, io::Loop& loop) {
  const io::Time deadline = io::Clock::now() + max_wait;
  for (io::Clock::duration pause = 100us;; pause += pause / 4) {
    const io::Time now = io::Clock::now();
    const cache::Stamp stamp = inputs_.ledger.stamp();
    if (stamp.life == 0 || stamp.life != wanted.life || now > deadline || stopping_) return std::nullopt;
    if (stamp.position >= wanted.latest) return stamp;
    feed_.hurry_stamp();
    loop.block_on(io::sleep(pause));
  }
}

/// Gives false if the changes that the sets lack cannot be had.
bool Keeper::apply(cache::Stamp to, Writer& writer) {
  const auto& state = writer.state();
  while (state && state->life == to.life && state->position < to.position) {
    const cache::Stamp from{to.life, state->position};
    cache::Position end = to.position;
    auto changes = backlog_.between(from, end);
    if (!changes) {
      const Backlog::Status held = backlog_.status();
      if (held.life != to.life || held.hidden > from.position) return false;
      end = std::min(end, held.from);
      changes = replay(from, end);
    }
    if (!changes) return false;
    writer.advance(*changes, end);
    changes_applied_ += changes->size();
  }
  backlog_.drop_through(to);
  return state && state->life == to.life;
}

std::optional<std::vector<MemberChange>> Keeper::replay(cache::Stamp from, cache::Position to) {
  const std::uint64_t files = changes::file_of(to) - changes::file_of(from.position);
  if (files > 2 || (files == 0 ? to - from.position : changes::offset_of(to)) > max_replay_bytes)
    return std::nullopt;
  set_condition(waiting_for("changes to be read again from the binary log"));
  Backlog past(ranking_);
  past.on_start(from);
  return feed_.replay(past, spellings_, from, to) ? past.between(from, to) : std::nullopt;
}

std::string Keeper::build(const RankedTable& ranked, std::uint64_t catalog_version, cache::Stamp from,
                          Writer& writer, io::Loop& loop) {
  const io::Time start = io::Clock::now();
  const cache::Position redefined = backlog_.status().hidden;
  if (!pace_.allows(start, redefined) || !inputs_.ledger.current(start)) return waiting_for("its next build");
  // DDL changes the catalog's version before its change is visible, so the definition is that of `from`.
  if (inputs_.catalog.version() != catalog_version) return waiting_for("the catalog");
  set_condition(waiting_for("its build"));

  std::uint64_t rows = 0;
  try {
    const auto connection = connect();
    rows = load_table(*connection, ranked, writer);
  } catch (const std::exception&) {
    pace_.on_build(start, io::Clock::now());
    pace_.on_failure(io::Clock::now(), redefined);
    throw;
  }
  pace_.on_build(start, io::Clock::now());

  // The read saw every change up to `from`, and none that the log has yet to tell of after a sync.
  while (!loop.block_on(inputs_.log.sync())) {
    if (stopping_ || inputs_.ledger.stamp().life != from.life) return waiting_for("the binary log");
    loop.block_on(io::sleep(tick));
  }
  const Backlog::Status after = backlog_.status();
  if (after.life != from.life || after.hidden > from.position) return waiting_for("its next build");
  writer.write({.life = from.life,
                .position = from.position,
                .horizon = std::max(from.position, after.latest),
                .signature = ranked.signature()});
  ++builds_;
  spdlog::info("ranking of {}.{} by {}: built from {} rows", ranking_.table.schema, ranking_.table.name,
               ranking_.score, rows);
  return {};
}

std::shared_ptr<mysql::Connection> Keeper::connect() {
  std::shared_ptr<mysql::Connection> connection = inputs_.catalog.server().connect();
  const std::lock_guard lock(mutex_);
  connection_ = connection;
  if (stopping_) connection->interrupt();
  return connection;
}

void Keeper::set_condition(std::string fault) {
  ready_ = fault.empty();
  if (!ready_) news_done_.raise(backlog_.status().news);
  if (ready_) {
    logged_.clear();
  } else if (!fault.starts_with(waiting) && fault != logged_) {
    spdlog::warn("ranking of {}.{} by {} is not in use: {}", ranking_.table.schema, ranking_.table.name,
                 ranking_.score, fault);
    logged_ = fault;
  }
  const std::lock_guard lock(mutex_);
  condition_ = ready_ ? "current" : std::move(fault);
}

}  // namespace rowstash::ranking
