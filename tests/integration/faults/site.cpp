#include "site.hpp"

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <random>

#include "support/eventually.hpp"

namespace rowstash::test {
namespace {

constexpr std::size_t rows_in_table = 3;

const Database& with_tables(const Database& database) {
  Client admin = database.fresh_schema("faults");
  for (std::size_t table = 0; table < table_count; ++table) {
    const std::string name = "t" + std::to_string(table);
    admin.query("CREATE TABLE " + name + " (id INT PRIMARY KEY, version INT NOT NULL)");
    admin.query("INSERT INTO " + name + " VALUES (1, 0), (2, 0), (3, 0)");
  }
  admin.query("CREATE TABLE unread (n INT); INSERT INTO unread VALUES (0)");
  return database;
}

ProxyOptions site_options(const std::string& redis_url, const std::string& memory) {
  return {.redis = redis_url,
          .config = "redis_timeout = '" + std::to_string(site_redis_timeout.count()) + "ms'\n" +
                    "[cache]\nttl = '1h'\nmemory = '" + memory + "'\nmax_lag = '" +
                    std::to_string(site_max_lag.count()) + "ms'\n" +
                    "[[rule]]\ntables = ['faults.t1', 'faults.t4']\nlayout = 'hash'\n"
                    "[[rule]]\ntables = ['faults.t2', 'faults.t5']\nlayout = 'packed'\n"};
}

/// The server counts this connection's reads, whatever the load is doing.
bool is_hit(Client& client, const std::string& sql) {
  const auto selects = [&] { return client.text("SHOW SESSION STATUS LIKE 'Com_select'"); };
  const std::string before = selects();
  client.query(sql);
  return selects() == before;
}

}  // namespace

Site::Site(const Database& database, const std::string& redis_url)
    : server(with_tables(database)),
      writer(server, site_options(redis_url, "16MB")),
      other(server, site_options(redis_url, "0")) {}

std::string Site::read_sql(std::size_t table) {
  return "SELECT version FROM t" + std::to_string(table) + " ORDER BY id";
}

std::string Site::write_sql(std::size_t table, std::size_t version) {
  return "UPDATE t" + std::to_string(table) + " SET version = GREATEST(version, " + std::to_string(version) +
         ")";
}

bool Site::hits_return_at(const Proxy& proxy) {
  Client client = connect(proxy);
  for (std::size_t table = busy_tables; table < table_count; ++table) {
    // Connections that race for one result share a read, which would pass for a hit from Redis.
    const std::string own_read = read_sql(table) + " LIMIT 10";
    int hits_in_a_row = 0;
    const auto hits_twice = [&] {
      hits_in_a_row = is_hit(client, own_read) ? hits_in_a_row + 1 : 0;
      return hits_in_a_row == 2;
    };
    if (!eventually(hits_twice)) return false;
  }
  return true;
}

void Site::check_nothing_is_stale() const {
  std::this_thread::sleep_for(site_max_lag);
  Client direct = server.admin("faults");
  for (const Proxy* proxy : {&writer, &other}) {
    if (!proxy->process().running()) continue;
    Client client = connect(*proxy);
    for (std::size_t table = 0; table < table_count; ++table)
      BOOST_TEST(client.text(read_sql(table)) == direct.text(read_sql(table)));
  }
}

Load::Load(Site& site) : site_(site) {
  for (std::size_t index = 0; index < client_count; ++index)
    threads_.emplace_back([this, index] { run(index); });
  threads_.emplace_back([this] { run_direct(); });
}

void Load::stop() {
  stopping_ = true;
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

void Load::run(std::size_t index) {
  const bool through_writer = index % 2 == 0;
  std::mt19937 random(static_cast<unsigned>(index));
  std::unique_ptr<Client> client;
  while (!stopping_) {
    std::this_thread::sleep_for(std::chrono::milliseconds(index == 0 ? 10 : 5));
    try {
      if (!client)
        client = std::make_unique<Client>(Site::connect(through_writer ? site_.writer : site_.other));
      if (index == 0)
        write(*client, random() % busy_tables);
      else
        read(*client, random() % table_count, through_writer, random() % 4 == 0);
      ++answers_[index];
    } catch (const SqlError& error) {
      client.reset();
      const std::lock_guard lock(mutex_);
      report_.errors[error.code] = error.what();
    }
  }
}

void Load::run_direct() {
  for (std::optional<Client> client; !stopping_; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    try {
      const auto sent = Clock::now();
      if (!client) client.emplace(site_.server.admin("faults"));
      client->query("UPDATE unread SET n = n + 1");
      const auto took = std::chrono::ceil<std::chrono::milliseconds>(Clock::now() - sent);
      const std::lock_guard lock(mutex_);
      report_.slowest_direct = std::max(report_.slowest_direct, took);
    } catch (const SqlError&) {
      client.reset();  // Some tests kill the server.
    }
  }
}

void Load::write(Client& client, std::size_t table) {
  const std::size_t version = ++site_.versions_[table];
  const auto sent = Clock::now();
  client.query(Site::write_sql(table, version));
  const std::lock_guard lock(mutex_);
  acknowledged_[table][Clock::now()] = version;
  note_answer(sent);
}

void Load::read(Client& client, std::size_t table, bool through_writer, bool prepared) {
  const auto sent = Clock::now();
  const Rows rows =
      (prepared ? client.execute(Site::read_sql(table)) : client.query(Site::read_sql(table))).rows;
  const std::lock_guard lock(mutex_);
  note_answer(sent);
  if (rows.empty() || rows != Rows(rows_in_table, rows.front())) {
    ++report_.wrong_reads;
    return;
  }
  const auto later = acknowledged_[table].lower_bound(through_writer ? sent : sent - site_max_lag);
  if (later != acknowledged_[table].begin() && std::stoul(rows[0][0]) < std::prev(later)->second)
    ++report_.stale_reads;
}

void Load::note_answer(Clock::time_point sent) {
  ++report_.statements;
  report_.slowest =
      std::max(report_.slowest, std::chrono::ceil<std::chrono::milliseconds>(Clock::now() - sent));
}

bool Load::advances(std::size_t statements) {
  std::array<std::size_t, client_count> targets{};
  for (std::size_t index = 0; index < client_count; ++index) targets[index] = answers_[index] + statements;
  return eventually(
      [&] { return std::equal(answers_.begin(), answers_.end(), targets.begin(), std::greater_equal<>()); });
}

void Load::write_quiet_tables(Client client) {
  for (std::size_t table = busy_tables; table < table_count; ++table) write(client, table);
}

bool Load::has_errors() {
  const std::lock_guard lock(mutex_);
  return !report_.errors.empty();
}

Load::Report Load::report() {
  const std::lock_guard lock(mutex_);
  return std::exchange(report_, {});
}

}  // namespace rowstash::test
