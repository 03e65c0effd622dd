#include <csignal>

#include "pooled.hpp"
#include "support/needs.hpp"

namespace rowstash::test {

BOOST_AUTO_TEST_SUITE(logins)

BOOST_AUTO_TEST_CASE(each_is_answered_as_the_server_answers_it) {
  for (const Flavor flavor : flavors()) {
    const Pooled site(flavor, pool_config(2));
    for (const Login& login : std::vector<Login>{{},
                                                 {.password = "wrong"},
                                                 {.schema = "pooled", .charset = "latin1"},
                                                 {.password = ""},
                                                 {.schema = "nowhere"},
                                                 {.user = "other"},
                                                 {.user = "other", .password = "wrong"},
                                                 {.user = "other", .schema = "pooled"},
                                                 {.user = "nobody"}}) {
      BOOST_TEST_INFO_SCOPE(flavor << ' ' << login.user << ' ' << login.password << ' ' << login.schema);
      const auto outcome = [](std::uint16_t port, const Login& tried) {
        std::string state;
        const std::string failure = failure_of([&] {
          state = Client(port, tried).text("SELECT CURRENT_USER(), DATABASE(), @@character_set_client");
        });
        return failure + state;
      };
      const std::string direct = outcome(site.database.port(), login);
      for (const bool tls : {false, true}) {
        Login tried = login;
        tried.tls = tls;
        // MySQL picks a plugin at random for an account that it does not have.
        const std::size_t compared = login.user == "nobody" ? 1 : std::string::npos;
        BOOST_TEST(outcome(site.proxy.port(), tried).substr(0, compared) == direct.substr(0, compared));
      }
    }
    const double logins = site.metric("logins_total");
    for (int i = 0; i < 20; ++i) site.proxy.connect();
    BOOST_TEST(site.metric("logins_total") - logins <= 2);
  }
}

BOOST_AUTO_TEST_CASE(a_user_changes_between_pooled_and_other_accounts) {
  for (const Flavor flavor : flavors()) {
    for (const bool tls : {false, true}) {
      BOOST_TEST_INFO_SCOPE(flavor << ", TLS " << tls);
      Pooled site(flavor, pool_config(1));
      Client client = site.proxy.connect({.schema = "pooled", .tls = tls});
      for (const std::string user : {"app", "admin", "admin", "app", "app"}) {
        client.query("BEGIN; UPDATE t SET v = 0; SET @x = 1");
        client.change_user({.user = user, .schema = "pooled"});
        BOOST_TEST(client.text("SELECT CURRENT_USER(), @x, v FROM t WHERE id = 1 FOR UPDATE") ==
                   user + "@%,NULL,10");
        BOOST_TEST(client.value("SELECT CONNECTION_ID()") == std::to_string(client.id()));
        BOOST_TEST(site.metric("clients") == (user == "app" ? 1 : 0));
      }
      BOOST_TEST(failure_of([&] { client.change_user({.password = "wrong"}); }).starts_with("1045"));
      BOOST_TEST(client.error_of("SELECT 1") != 0U);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_server_still_decides_and_a_reload_brings_the_new_password) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    Client admin = shared_database(flavor).admin();
    admin.query(
        "DROP USER IF EXISTS shop; CREATE USER shop IDENTIFIED BY 'secret'; GRANT SELECT ON *.* TO shop");
    const Pooled site(flavor, pool_config(1, "", "shop"));
    const auto comes_to = [&](const Login& login, bool accepted) {
      const auto is_so = [&] {
        return (failure_of([&] { site.proxy.connect(login); }) == "none") == accepted;
      };
      return eventually(is_so, std::chrono::seconds(10));
    };
    Client old = site.proxy.connect({.user = "shop", .schema = "pooled"});
    BOOST_TEST(old.value("SELECT SQL_NO_CACHE COUNT(*) FROM t") == "2");
    for (const auto& [change, undo] :
         {std::pair{"ACCOUNT LOCK", "ACCOUNT UNLOCK"}, {"IDENTIFIED BY 'new'", "IDENTIFIED BY 'secret'"}}) {
      admin.query(std::string("ALTER USER shop ") + change);
      BOOST_TEST(comes_to({.user = "shop"}, false), change);
      BOOST_TEST(old.value("SELECT SQL_NO_CACHE COUNT(*) FROM t") == "2");
      admin.query(std::string("ALTER USER shop ") + undo);
      BOOST_TEST(comes_to({.user = "shop"}, true), undo);
    }

    admin.query("ALTER USER shop IDENTIFIED BY 'new'");
    const TempFolder folder;
    site.proxy.write_config("[[pool]]\nuser = 'shop'\nsize = 3\npassword_file = '" +
                            folder.write("password", "new\n") + "'");
    site.proxy.signal(SIGHUP);
    BOOST_TEST(site.proxy.logs("reloaded"));
    BOOST_TEST((comes_to({.user = "shop", .password = "new"}, true) && comes_to({.user = "shop"}, false)));
    BOOST_TEST(site.metric("size") == 3);

    // A connection keeps its global privileges for as long as it lives.
    admin.query("REVOKE SELECT ON *.* FROM shop");
    const auto may_read = [&] {
      return site.proxy.connect({.user = "shop", .password = "new"}).error_of("SELECT * FROM pooled.t") == 0;
    };
    // The OK of DDL waits until the proxy has read the log that far.
    site.proxy.connect({.user = "admin"}).query("CREATE TABLE pooled.later (v INT)");
    BOOST_TEST(eventually(std::not_fn(may_read), std::chrono::seconds(10)));
    BOOST_TEST(!eventually(may_read, std::chrono::milliseconds(100)));
  }
}

BOOST_AUTO_TEST_CASE(both_passwords_work_while_the_server_retains_the_old_one, *needs_mysql()) {
  Client admin = shared_database(Flavor::mysql).admin();
  admin.query("DROP USER IF EXISTS twofold; CREATE USER twofold IDENTIFIED BY 'secret'");
  const Pooled site(Flavor::mysql, pool_config(1, "", "twofold"));
  const auto outcome = [&](const std::string& password, bool tls = false) {
    return failure_of([&] {
             site.proxy.connect({.user = "twofold", .password = password, .tls = tls}).query("DO 1");
           })
        .substr(0, 4);
  };
  const auto both_work = [&] {
    for (int i = 0; i < 6; ++i) BOOST_TEST(outcome("new", i % 2 == 0) == "none");
    for (int i = 0; i < 6; ++i) BOOST_TEST(outcome("secret", i % 2 == 0) == "none");
    BOOST_TEST(outcome("wrong") == "1045");
  };
  BOOST_TEST(outcome("new") == "1045");
  admin.query("ALTER USER twofold IDENTIFIED BY 'new' RETAIN CURRENT PASSWORD");
  both_work();

  site.proxy.write_config("[[pool]]\nuser = 'twofold'\nsize = 1\npassword = 'new'");
  site.proxy.signal(SIGHUP);
  BOOST_TEST_REQUIRE(site.proxy.logs("reloaded"));
  both_work();
  BOOST_TEST(eventually([&] { return site.metric("clients") == 0; }));
  Client old = site.proxy.connect({.user = "twofold"});
  old.query("DO 1");
  BOOST_TEST(site.metric("clients") == 1);

  admin.query("ALTER USER twofold DISCARD OLD PASSWORD");
  BOOST_TEST(eventually([&] { return outcome("secret") == "1045"; }));
  BOOST_TEST(outcome("new") == "none");
}

BOOST_AUTO_TEST_CASE(an_upgrade_stays_within_the_accounts_limit_of_connections) {
  const Database& database = shared_database();
  Client admin = database.admin();
  admin.query("CREATE OR REPLACE USER few IDENTIFIED BY 'secret' WITH MAX_USER_CONNECTIONS 4");
  const std::string config = "drain_timeout = '1m'\n" + pool_config(3, "", "few");
  Proxy old(database, {.config = config, .http = false});
  const auto fill_pool = [&](std::vector<Client>& clients) {
    while (clients.size() < 3) clients.push_back(old.connect({.user = "few"}));
    for (Client& client : clients) client.query("BEGIN; DO 1");
  };
  const auto release = [](std::vector<Client>& clients) {
    for (Client& client : clients) client.query("COMMIT");
  };
  std::vector<Client> of_old, of_new;
  fill_pool(of_old);
  release(of_old);

  const TempFolder folder;
  Process next;
  next.start({proxy_binary(), "--mysql", database.url(), "--listen", loopback(old.port()), "--config",
              folder.write("config", config), "--take-over"});
  BOOST_TEST_REQUIRE(old.logs("draining"));
  for (std::vector<Client>* clients : {&of_new, &of_old, &of_new}) {
    fill_pool(*clients);
    release(*clients);
  }
  of_old.clear();
  BOOST_TEST(old.process().wait() == 0);
}

BOOST_AUTO_TEST_CASE(a_pool_that_is_larger_than_the_accounts_limit_gives_the_servers_error_in_the_end) {
  shared_database().admin().query(
      "CREATE OR REPLACE USER lone IDENTIFIED BY 'secret' WITH MAX_USER_CONNECTIONS 1");
  const Pooled site(Flavor::mariadb, pool_config(2, "max_wait = '1500ms'", "lone"));
  Client first = site.proxy.connect({.user = "lone"}), second = site.proxy.connect({.user = "lone"});
  first.query("BEGIN; DO 1");
  BOOST_TEST(second.error_of("DO 1") == 1226U);
  first.query("COMMIT");
  BOOST_TEST(second.error_of("DO 1") == 0U);
  // The idle connection is of no use to this login, and is closed to make room for it.
  BOOST_TEST(site.proxy.connect({.user = "lone", .charset = "latin1"}).error_of("DO 1") == 0U);
}

BOOST_AUTO_TEST_CASE(an_account_that_requires_tls_requires_it_of_clients) {
  const Database database({.tls = true});
  database.admin().query("ALTER USER app REQUIRE SSL");
  for (const std::string mode : {"follow", "required"}) {
    const Proxy proxy(database, {.config = pool_config(2, "[tls]\nserver = '" + mode + "'")});
    // Clients go to the threads in turn, so the one connection moves between them.
    for (int i = 0; i < 4; ++i)
      BOOST_TEST(
          proxy.connect({.tls = true}).text("SHOW STATUS LIKE 'Ssl_version'").starts_with("Ssl_version,TLS"));
    BOOST_TEST(failure_of([&] { proxy.connect(); }).starts_with("1045"), mode);
  }
}

BOOST_AUTO_TEST_CASE(repeated_failures_are_slowed_down) {
  const Pooled site(Flavor::mariadb, pool_config(1));
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 6; ++i)
    BOOST_TEST(failure_of([&] { site.proxy.connect({.password = "guess"}); }).starts_with("1045"));
  BOOST_CHECK(std::chrono::steady_clock::now() - start >= std::chrono::milliseconds(50 + 100 + 200));
  BOOST_TEST(site.connect().value("SELECT COUNT(*) FROM t") == "2");
  BOOST_TEST(site.proxy.log().find("guess") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(the_check_logs_in_as_each_pooled_account) {
  const TempFolder folder;
  const std::string config = pool_config(1) + "[[pool]]\nuser = 'other'\npassword = 'mistake'";
  const std::string said =
      output_of({"sh", "-c", R"("$@"; echo "status $?")", "sh", proxy_binary(), "--check", "--mysql",
                 shared_database().url(), "--config", folder.write("config", config)});
  for (const char* part : {"ok       pool \"app\"", "FAULT    pool \"other\": Access denied", "status 1"})
    BOOST_TEST(said.find(part) != std::string::npos, said);
  BOOST_TEST(said.find("mistake") == std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
