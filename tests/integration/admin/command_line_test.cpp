#include "shop.hpp"
#include "support/certificates.hpp"
#include "support/redis_server.hpp"

using namespace rowstash::test;

namespace {

Outcome rowstash_with(const CommandLine& flags) {
  return run(CommandLine{"env", "-u", "ROWSTASH_MYSQL", "-u", "ROWSTASH_REDIS", proxy_binary()} + flags);
}

}  // namespace

BOOST_AUTO_TEST_CASE(help_version_and_bad_flags) {
  const Outcome help = rowstash_with({"--help"});
  BOOST_TEST(help.status == 0);
  for (const char* flag : {"--mysql", "--redis", "--listen", "--http", "--config", "--threads", "--check"})
    BOOST_TEST(has(help.output, flag));
  BOOST_TEST(rowstash_with({"--version"}).output.starts_with("rowstash 0."));

  const std::pair<CommandLine, const char*> mistakes[] = {
      {{}, "no server is named"},
      {{"--mysqll", "x"}, "see --help"},
      {{"--mysql", "db:3306"}, "--mysql: expected a URL"},
      {{"--config", "/absent.toml"}, "/absent.toml: cannot read it"},
      {{"--mysql", shared_database().url("other")},
       "GRANT SELECT, SHOW VIEW, TRIGGER ON *.* TO 'other'@'%';"},
  };
  for (const auto& [flags, cause] : mistakes) {
    const Outcome outcome = rowstash_with(flags);
    BOOST_TEST((outcome.status == 1 || outcome.status == 2));
    BOOST_TEST(has(outcome.output, cause));
  }
}

BOOST_AUTO_TEST_CASE(check_says_how_to_mend_each_fault) {
  const Database& database = shared_database();
  open_shop(database);
  const RedisServer redis({.password = "hunter2"});
  const RedisServer full({.flags = {"--maxmemory", "1"}});
  const Certificates certificates;
  const auto mysql = [](const std::string& url) { return "mysql = '" + url + "'\n"; };
  const std::string good = mysql(database.url()), nobody = loopback(free_port());

  struct Case {
    std::string config;
    int status;
    std::string says;
  };
  const Case cases[] = {
      {good + "redis = '" + redis.url() + "'", 0, "ok       redis"},
      {good + "[cache]\nttl = 5", 1, ":3: cache.ttl"},
      {good + "[tls]\ncertificate = 'absent.pem'\nkey = '" + certificates.key + "'", 1, "absent.pem"},
      {good + "[tls]\nserver = 'required'", 1, "under [tls]"},
      {mysql("mysql://rowstash:hunter2@" + loopback(database.port())), 1,
       "correct the URL's user and password"},
      {mysql("mysql://rowstash:hunter2@" + nobody), 1, "correct the URL's host and port"},
      {mysql(database.url("other")), 1, "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO 'other'@'%';"},
      {mysql(shared_database(Flavor::mariadb, false).url()), 0, "warning  binary log"},
      {good + "redis = 'redis://" + nobody + "'", 1, "see that Redis is running"},
      {good + "redis = 'redis://" + loopback(redis.port()) + "'", 1, "correct the URL's user and password"},
      {good + "redis = 'redis://:hunter22@" + loopback(redis.port()) + "'", 1,
       "correct the URL's user and password"},
      {good + "redis = '" + redis.url() + "/99'", 1, "database's number"},
      {good + "redis = '" + full.url() + "'", 1, "raise maxmemory"},
      {good + "[[rule]]\ntables = ['shop.listed', 'shop.secret']", 0, "rule 1: shop.secret matches no table"},
      {good + "[[ranking]]\ntable = 'shop.products'\nscore = 'sold'", 1, "has no column sold"},
      {good + "redis = '" + redis.url() + "'\n[write_behind]\ntables = 'shop.products'\n" +
           mysql(database.url("admin") + "/shop"),
       1, "appendonly"},
  };
  const TempFolder folder;
  for (const Case& one : cases) {
    const Outcome outcome = rowstash_with({"--check", "--config", folder.write("rowstash.toml", one.config)});
    BOOST_TEST_INFO_SCOPE(one.config << '\n' << outcome.output);
    BOOST_TEST(outcome.status == one.status);
    BOOST_TEST(has(outcome.output, one.says));
    BOOST_TEST(!has(outcome.output, "hunter2"));
  }
}
