// Upgrades, new passwords, health checks and the ways to connect.
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "shop.hpp"
#include "support/needs.hpp"
#include "support/redis_group.hpp"

namespace rowstash::test {
namespace {

/// Clients that connect for each request, and write a row of their own between two reads of it.
class Requests {
 public:
  explicit Requests(std::uint16_t port) {
    for (int id = 11; id <= 13; ++id)
      threads_.emplace_back([this, port, id](const std::stop_token& stop) {
        for (int version = 1; !stop.stop_requested(); ++version) request(port, std::to_string(id), version);
      });
  }

  [[nodiscard]] bool go_on() const {
    return eventually([this, then = served_.load()] { return served_ > then + 30; });
  }
  /// Stops them, and gives the first thing that went wrong.
  std::string fault() {
    threads_.clear();
    return fault_;
  }

 private:
  void request(std::uint16_t port, const std::string& id, int version) try {
    Client client(port, {.schema = "shop"});
    const std::string read = "SELECT IFNULL(MAX(pin), 0) FROM secrets WHERE id = " + id;
    if (client.value(read) != std::to_string(version - 1)) throw std::runtime_error("a stale read");
    client.query("REPLACE secrets VALUES (" + id + ", " + std::to_string(version) + ')');
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    client.query("SELECT name FROM products");
    client.query(read);
    ++served_;
  } catch (const std::exception& error) {
    if (!failed_.exchange(true)) fault_ = error.what();
  }

  std::atomic<int> served_ = 0;
  std::atomic<bool> failed_ = false;
  std::string fault_;
  std::vector<std::jthread> threads_;
};

bool hits_go_on(const Proxy& proxy) {
  return eventually([&, then = proxy.metric("rowstash_hits_total")] {
    return proxy.metric("rowstash_hits_total") > then + 10;
  });
}

unsigned error_of_login(const Proxy& proxy) try {
  return proxy.connect().error_of("SELECT name FROM shop.products");
} catch (const SqlError& error) {
  return error.code;
}

std::string ask_by_socket(const std::string& path, const std::string& user, const std::string& sql) {
  return output_of({"mariadb", "--no-defaults", "--socket=" + path, "--user=" + user,
                    std::string("--password=") + account_password, "--skip-column-names",
                    "--execute=" + sql});
}

void check_takeover_from(const std::string& program) {
  for (const bool binlog : {true, false}) {
    BOOST_TEST_INFO_SCOPE("binary log: " << binlog);
    const Database& database = shared_database(Flavor::mariadb, binlog);
    open_shop(database);
    Proxy old(database, {.program = program});
    const CommandLine again{proxy_binary(),       "--mysql", database.url(),           "--listen",
                            loopback(old.port()), "--http",  loopback(old.http_port())};
    BOOST_TEST(has(run(again).output,
                   "Address already in use; to replace a Rowstash that runs there, add --take-over"));
    Requests requests(old.port());
    BOOST_TEST(requests.go_on());
    Process next;
    next.start(again + CommandLine{"--take-over"});
    BOOST_TEST(old.process().wait() == 0);
    BOOST_TEST(requests.go_on());
    BOOST_TEST(old.get("/readyz").status == 200);
    BOOST_TEST(eventually([&] { return !has(old.get("/metrics").body, "hits_total{tier=\"memory\"} 0\n"); }));
    BOOST_TEST(requests.fault() == "");
    BOOST_TEST(next.stop() == 0, next.log());
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(running)

BOOST_AUTO_TEST_CASE(a_new_process_takes_over_and_no_request_fails) {
  check_takeover_from(proxy_binary());
}

BOOST_AUTO_TEST_CASE(version_0_2_hands_over_too, *needs_variable("ROWSTASH_0_2")) {
  check_takeover_from(environment("ROWSTASH_0_2"));
}

BOOST_AUTO_TEST_CASE(a_signal_starts_the_successor_which_tells_the_service_manager) {
  const TempFolder folder;
  const std::string path = folder / "notify";
  const int manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  BOOST_REQUIRE(bind(manager, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  Shop shop({.config = "drain_timeout = '200ms'", .launcher = {"env", "NOTIFY_SOCKET=" + path}});

  shop.proxy.write_config("unknown = 1");
  shop.proxy.signal(SIGUSR2);
  BOOST_TEST(shop.proxy.logs("unknown setting"));
  BOOST_TEST(shop.app.value("SELECT name FROM products") == "tea");

  shop.proxy.write_config("");
  shop.proxy.signal(SIGUSR2);
  std::string message(64, '\0');
  BOOST_REQUIRE(eventually([&] { return recv(manager, message.data(), message.size(), 0) > 0; }));
  close(manager);
  BOOST_REQUIRE(message.starts_with("MAINPID="));
  BOOST_TEST(shop.proxy.process().wait() == 0);
  BOOST_TEST(error_of_login(shop.proxy) == 0U);
  ::kill(std::stoi(message.substr(8)), SIGKILL);
}

BOOST_AUTO_TEST_CASE(health_checks_fail_before_the_port_closes_and_readiness_needs_the_server) {
  Database database;
  Shop shop({.config = "drain_delay = '10m'"}, database);
  BOOST_TEST(shop.proxy.get("/readyz").body == "ready\n");
  database.kill();
  BOOST_TEST(eventually([&] { return shop.proxy.get("/readyz").status == 503; }));
  BOOST_TEST(has(shop.proxy.get("/readyz").body, "cannot reach the server"));
  BOOST_TEST(shop.proxy.get("/healthz").status == 200);
  database.start();
  BOOST_TEST(eventually([&] { return shop.proxy.get("/readyz").status == 200; }));

  shop.proxy.signal(SIGTERM);
  BOOST_TEST(eventually([&] { return shop.proxy.get("/healthz").status == 503; }));
  BOOST_TEST(shop.proxy.get("/readyz").status == 503);
  BOOST_TEST(error_of_login(shop.proxy) == 0U);
  BOOST_TEST(shop.proxy.stop() == 0);
}

BOOST_AUTO_TEST_CASE(the_service_accounts_password_is_rotated_under_load) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const Database& database = shared_database(flavor);
    Client admin = open_shop(database);
    admin.query(
        "CREATE USER rotated IDENTIFIED BY 'first-word';"
        "GRANT SELECT, SHOW VIEW, TRIGGER, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO rotated");
    const TempFolder folder;
    const Proxy proxy(
        "mysql://rotated@" + loopback(database.port()),
        {.config = with_admin + "mysql_password_file = '" + folder.write("word", "first-word\n") + "'"});
    Requests requests(proxy.port());
    BOOST_TEST(hits_go_on(proxy));
    admin.query("ALTER USER rotated IDENTIFIED BY 'second-word'");
    for (const Row& row :
         admin.query("SELECT id FROM information_schema.processlist WHERE user = 'rotated'").rows)
      admin.error_of("KILL " + row[0]);
    BOOST_TEST(proxy.logs("Access denied for user 'rotated'"));
    folder.write("word", "second-word\n");
    BOOST_TEST(has(proxy.connect({.user = "admin"}).value("ROWSTASH RELOAD"), "new credentials for mysql"));
    BOOST_TEST(hits_go_on(proxy));
    BOOST_TEST(requests.fault() == "");
    BOOST_TEST(!has(proxy.log(), "-word"));
    admin.query("DROP USER rotated");
  }
}

BOOST_AUTO_TEST_CASE(a_check_of_the_port_is_no_aborted_connect) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    Shop shop({.config = "log_level = 'debug'"}, shared_database(flavor));
    const std::string aborted = "SHOW GLOBAL STATUS LIKE 'Aborted_connects'",
                      before = shop.direct.text(aborted);
    for (int i = 0; i < 9; ++i) {
      const Socket check(shop.proxy.port());
      if (i % 3 != 0) check.receive(5);
      if (i % 3 == 2) check.send(std::string("\1\0\0\1?", 5));
    }
    BOOST_TEST(eventually([&] { return shop.proxy.metric("rowstash_connections") == 2; }));
    BOOST_TEST(shop.direct.text(aborted) == before);
  }
}

BOOST_AUTO_TEST_CASE(it_listens_on_several_addresses_and_a_socket_file) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const Database& database = shared_database(flavor);
    // The first login after this needs the whole password, which a driver sends as it is on a socket file.
    open_shop(database).query("FLUSH PRIVILEGES");
    const TempFolder folder;
    const std::string path = folder / "rowstash.sock";
    const std::array ports{free_port(), free_port()};
    for (const int signal : {SIGKILL, SIGTERM}) {
      Process proxy;
      proxy.start({proxy_binary(), "--mysql", database.url(), "--listen",
                   path + ',' + loopback(ports[0]) + ',' + loopback(ports[1])});
      proxy.await_port(ports[1]);
      BOOST_TEST(ask_by_socket(path, "app", "SELECT name FROM shop.products") == "tea\n");
      for (const std::uint16_t port : ports)
        BOOST_TEST(Client(port).value("SELECT name FROM shop.products") == "tea");
      proxy.signal(signal);
      proxy.wait();
      BOOST_TEST(std::filesystem::exists(path) == (signal == SIGKILL));
    }
  }
}

BOOST_AUTO_TEST_CASE(with_the_proxy_protocol_grants_by_host_keep_their_meaning) {
  const Database database({.flags = {"--proxy-protocol-networks=127.0.0.1"}});
  Client admin = open_shop(database);
  admin.query(
      "CREATE USER roamer@'127.0.0.2' IDENTIFIED BY 'secret', roamer@'127.0.0.3' IDENTIFIED BY 'secret';"
      "GRANT SELECT ON shop.* TO roamer@'127.0.0.2'");
  const Proxy proxy(database,
                    {.config = "proxy_protocol = true\n[[pool]]\nuser = 'app'\npassword = 'secret'"});
  const Proxy without_pools(database, {.config = "proxy_protocol = true"});
  for (const Proxy* one : {&proxy, &without_pools}) {
    const std::string output = output_of({"/usr/bin/python3", "-c", R"(
import pymysql, sys
for host in "22232":
    link = pymysql.connect(host="127.0.0.1", port=int(sys.argv[1]), bind_address="127.0.0." + host,
                           user="roamer", password="secret", autocommit=True)
    try:
        print(link.cursor().execute("SELECT pin FROM shop.secrets"), end=" ")
    except pymysql.OperationalError as error:
        print(error.args[0], end=" ")
)",
                                          std::to_string(one->port())});
    BOOST_TEST(output == "1 1 1 1142 1 ");
    BOOST_TEST(one->metric("rowstash_hits_total") >= 1);
    BOOST_TEST(one->connect().value("SELECT name FROM shop.products") == "tea");
  }
}

BOOST_AUTO_TEST_CASE(with_the_proxy_protocol_two_addresses_of_one_account_keep_their_own_grants) {
  const Database database({.flags = {"--proxy-protocol-networks=127.0.0.1"}});
  // Both addresses log in as the second account, and only 127.0.0.2 also matches the first one's grant.
  open_shop(database).query(
      "CREATE USER roamer@'%.2' IDENTIFIED BY 'secret', roamer@'127.0.0.%' IDENTIFIED BY 'secret';"
      "GRANT SELECT ON shop.* TO roamer@'%.2'");
  const auto answers = [](std::uint16_t port) {
    return output_of({"/usr/bin/python3", "-c", R"py(
import pymysql, sys
for host in "22232":
    link = pymysql.connect(host="127.0.0.1", port=int(sys.argv[1]), bind_address="127.0.0." + host,
                           user="roamer", password="secret", autocommit=True)
    for sql in "SELECT CURRENT_USER()", "SELECT pin FROM shop.secrets", "USE shop":
        try:
            cursor = link.cursor()
            print(cursor.execute(sql) and cursor.fetchone()[0], end=" ")
        except pymysql.OperationalError as error:
            print(error.args[0], end=" ")
)py",
                      std::to_string(port)});
  };
  const std::string direct = answers(database.port());
  BOOST_TEST(has(direct, "roamer@127.0.0.% 1234 0 roamer@127.0.0.% 1142 1044 "));
  const Proxy proxy(database, {.config = "proxy_protocol = true"});
  BOOST_TEST(answers(proxy.port()) == direct);
  BOOST_TEST(proxy.metric("rowstash_hits_total") >= 1);
}

BOOST_AUTO_TEST_CASE(with_the_proxy_protocol_a_client_on_the_socket_file_is_not_the_servers_localhost) {
  const Database database({.flags = {"--proxy-protocol-networks=127.0.0.1", "--skip-name-resolve"}});
  database.admin().query(
      "CREATE USER near@localhost IDENTIFIED BY 'secret', near@'%' IDENTIFIED BY 'secret'");
  const TempFolder folder;
  const std::string path = folder / "rowstash.sock";
  const std::uint16_t port = free_port();
  std::ofstream(folder / "rowstash.toml") << "proxy_protocol = true";
  Process proxy;
  proxy.start({proxy_binary(), "--mysql", database.url(), "--config", folder / "rowstash.toml", "--listen",
               path + ',' + loopback(port)});
  proxy.await_port(port);
  BOOST_TEST(ask_by_socket(path, "near", "SELECT CURRENT_USER()") == "near@%\n");
}

BOOST_AUTO_TEST_CASE(check_works_against_sentinels_and_a_cluster) {
  const SentinelGroup group(1, "word");
  const RedisCluster cluster;
  for (const std::string& url : {group.url(), cluster.url()}) {
    const Outcome outcome =
        run({proxy_binary(), "--check", "--mysql", shared_database().url(), "--redis", url});
    BOOST_TEST(outcome.status == 0, outcome.output);
    BOOST_TEST(has(outcome.output, "takes scripts and writes"));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
