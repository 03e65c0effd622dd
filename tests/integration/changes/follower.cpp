#include "follower.hpp"

#include <boost/test/unit_test.hpp>
#include <utility>

#include "cache/tags.hpp"
#include "support/eventually.hpp"

namespace rowstash::test {

Follower::Follower(const Database& database, const RedisServer* redis)
    : config{.mysql = {{"127.0.0.1", database.port()}, {service_account, account_password}, ""}} {
  // A busy machine must not pass for a fault.
  config.redis_timeout = std::chrono::seconds(2);
  if (redis) {
    const policy::RedisUrl url{.addresses = {{"127.0.0.1", redis->port()}}};
    client = std::make_unique<redis::Client>(url, config.tls, config.redis_timeout);
  }
  log = changes::open_change_log(config, ledger, catalog, client.get());
}

cache::Stamp Follower::settle() {
  BOOST_REQUIRE(eventually([&] {
    const auto known = sync() ? catalog.current().catalog : nullptr;
    if (!known || !known->doubts().objects.empty() || !ledger.current(io::Clock::now())) return false;
    log->want_newer_stamp();
    return !log->rows() || (ledger.stamp().life == log->rows()->read_so_far().life &&
                            ledger.stamp().position >= log->rows()->read_so_far().position);
  }));
  return ledger.stamp();
}

bool Follower::fresh(cache::Stamp stamp, const sql::TableName& table, int key) {
  settle();
  const auto known = catalog.current().catalog;
  const auto* const found = known ? known->table(table.schema, table.name) : nullptr;
  if (!found) return false;
  const auto& column = found->columns[0];
  const cache::Tag tags[] = {cache::bulk_tag(table), cache::untagged_value_tag(*found, column),
                             cache::value_tag(*found, column, sql::Value::of_integer(key)).value_or(0)};
  return ledger.fresh(stamp, tags);
}

changes::ChangeLog::Ticket Follower::expect(const sql::Writes& writes) {
  return loop.block_on(log->expect(writes));
}

void Follower::commit(changes::ChangeLog::Ticket ticket, const sql::Writes& writes, bool unlogged) {
  loop.block_on(log->commit(ticket, writes, unlogged, changes::ChangeLog::Ok::after_log));
}

Recorder::Recorder(changes::RowFeed& feed, std::vector<sql::TableName> tables) : feed_(&feed) {
  feed.subscribe(*this, std::move(tables));
}

Recorder::~Recorder() {
  if (feed_) feed_->unsubscribe(*this);
}

std::vector<HeardTransaction> Recorder::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(transactions_, {});
}

std::string Recorder::summary() {
  std::string text;
  for (const auto& transaction : take()) {
    for (const auto& row : transaction.rows) {
      const auto lacks = [](const auto& image) {
        return std::ranges::count(image, sql::Value::Kind::unknown, &sql::Value::kind) > 0;
      };
      text += (lacks(row.before) || lacks(row.after) ? "~" : "") + row.table;
    }
    for (const auto& table : transaction.hidden) text += "?" + table;
    text += ';';
  }
  return text;
}

std::vector<cache::Stamp> Recorder::starts() {
  const std::lock_guard lock(mutex_);
  return starts_;
}

void Recorder::on_start(cache::Stamp from) {
  const std::lock_guard lock(mutex_);
  starts_.push_back(from);
}

void Recorder::on_transaction(const cache::CommittedRows& transaction) {
  HeardTransaction heard{transaction.position};
  if (transaction.hides_all) heard.hidden.emplace_back("*");
  for (const cache::TableChange* change : transaction.tables) {
    if (change->is_hidden()) heard.hidden.push_back(change->name().name);
    const auto values_of = [&](std::span<const cache::ImageCell> image) {
      std::vector<sql::Value> values(image.size());
      for (std::size_t i = 0; i < image.size(); ++i)
        values[i] = image[i].value(change->table().columns[i].type);
      return values;
    };
    change->for_each_row([&](const cache::RowChange& row) {
      heard.rows.push_back({change->name().name, values_of(row.before), values_of(row.after)});
    });
  }
  const std::lock_guard lock(mutex_);
  transactions_.push_back(std::move(heard));
}

}  // namespace rowstash::test
