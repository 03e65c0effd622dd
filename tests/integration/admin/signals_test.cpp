#include <csignal>
#include <thread>

#include "shop.hpp"
#include "support/certificates.hpp"

using namespace rowstash::test;

BOOST_AUTO_TEST_CASE(a_reload_applies_rules_and_a_bad_file_keeps_the_old) {
  Shop shop;
  const std::string products = "SELECT name FROM products", secrets = "SELECT pin FROM secrets";
  BOOST_TEST(shop.becomes_hit(secrets));
  shop.proxy.write_config(with_admin + "[[rule]]\ntables = ['shop.secrets']\nttl = '0s'");
  shop.proxy.signal(SIGHUP);
  BOOST_TEST(shop.proxy.logs("reloaded the configuration"));
  BOOST_TEST((shop.misses(secrets) && shop.misses(secrets)));

  shop.proxy.write_config(with_admin + "[[rule]]\ntll = '1h'");
  shop.proxy.signal(SIGHUP);
  const std::string cause = R"(kept the old configuration: rowstash.toml:3: unknown setting "tll")";
  BOOST_TEST(shop.proxy.logs(cause));
  BOOST_TEST(has(refusal_of(shop.admin, "ROWSTASH RELOAD"), cause));
  BOOST_TEST((shop.misses(secrets) && shop.misses(secrets)));

  shop.proxy.write_config(with_admin + "[cache]\nmemory = '0'");
  BOOST_TEST(has(shop.admin.value("ROWSTASH RELOAD"), "need a restart: cache.memory"));
  BOOST_TEST((shop.becomes_hit(secrets) && shop.becomes_hit(products)));
}

BOOST_AUTO_TEST_CASE(a_shortened_ttl_applies_to_what_is_cached) {
  Shop shop({.config = with_admin + "[cache]\nttl = '1h'"}, shared_database(Flavor::mariadb, false));
  const std::string read = "SELECT name FROM products";
  BOOST_TEST(shop.becomes_hit(read));
  shop.direct.query("UPDATE products SET name = 'mate'; DO SLEEP(0.1)");
  BOOST_TEST(shop.app.value(read) == "tea");  // Without a binary log only the TTL bounds this.
  shop.proxy.write_config(with_admin + "[cache]\nttl = '100ms'");
  shop.admin.query("ROWSTASH RELOAD");
  BOOST_TEST(shop.app.value(read) == "mate");
}

BOOST_AUTO_TEST_CASE(a_reload_swaps_certificates_and_drops_no_connection) {
  const Certificates first, second;
  const TempFolder folder;
  const std::string config = with_admin + "[tls]\ncertificate = '" +
                             folder.write("c.pem", read_file(first.certificate)) + "'\nkey = '" +
                             folder.write("k.pem", read_file(first.key)) + "'";
  Shop shop({.config = config});
  Client old = shop.proxy.connect({.ca = first.ca});
  old.query("SET @kept = 7");

  folder.write("c.pem", read_file(second.certificate));
  BOOST_TEST(has(refusal_of(shop.admin, "ROWSTASH RELOAD"), "kept the old configuration"));
  BOOST_CHECK_NO_THROW(shop.proxy.connect({.ca = first.ca}));

  folder.write("k.pem", read_file(second.key));
  shop.proxy.signal(SIGHUP);
  BOOST_TEST(shop.proxy.logs("reloaded the configuration"));
  BOOST_CHECK_NO_THROW(shop.proxy.connect({.ca = second.ca}));
  BOOST_CHECK_THROW(shop.proxy.connect({.ca = first.ca}), SqlError);
  BOOST_TEST(old.value("SELECT @kept") == "7");
}

BOOST_AUTO_TEST_CASE(sigterm_lets_statements_and_transactions_end) {
  Shop shop({.config = "drain_timeout = '60s'"});
  Client idle = shop.proxy.connect();
  shop.app.query("BEGIN; INSERT INTO products VALUES (2, 'mate')");
  shop.direct.query("DO GET_LOCK('gate', 0)");
  std::string answer;
  std::jthread waiter([&] { answer = refusal_of(shop.admin, "SELECT GET_LOCK('gate', 60)"); });
  BOOST_TEST(eventually([&] { return has(shop.direct.text("SHOW PROCESSLIST"), "User lock"); }));

  shop.proxy.signal(SIGTERM);
  BOOST_TEST(eventually([&] { return !accepts(shop.proxy.port()) && idle.error_of("DO 1") != 0; }));
  BOOST_TEST(shop.proxy.get("/healthz").status == 503);
  shop.direct.query("DO RELEASE_LOCK('gate')");
  waiter.join();
  BOOST_TEST(answer == "no error: 1");
  shop.app.query("INSERT INTO products VALUES (3, 'rum')");
  shop.app.query("COMMIT");
  BOOST_TEST(shop.proxy.process().wait() == 0);
  BOOST_TEST(shop.direct.value("SELECT COUNT(*) FROM products") == "3");
}

BOOST_AUTO_TEST_CASE(a_drain_ends_at_its_timeout) {
  Shop shop({.config = "drain_timeout = '200ms'"});
  shop.app.query("BEGIN; DELETE FROM products");
  BOOST_TEST(shop.proxy.stop() == 0);
  BOOST_TEST(has(shop.proxy.log(), "still at work"));
  BOOST_TEST(shop.direct.value("SELECT COUNT(*) FROM products FOR UPDATE") == "1");
}
