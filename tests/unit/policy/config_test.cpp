#include <boost/test/unit_test.hpp>

#include "load_text.hpp"

using namespace rowstash::policy;
using namespace rowstash::test;
using namespace std::chrono_literals;

namespace {

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const ConfigError& error) {
    return error.what();
  }
  return "no error";
}

const std::string everything = R"(
mysql = "mysql://file:pw@db:1"
redis = "redis://r"
listen = "0.0.0.0:4000"
http = 9000
threads = 3
max_connections = 50
login_timeout = "3s"
redis_timeout = "40ms"
drain_timeout = "0s"
log_level = "WARN"
admins = ["root", "'ops'@'10.%'"]
[tls]
clients = "required"
certificate = "tls/cert.pem"
key = "/etc/key.pem"
server = "required"
server_ca = "/ca.pem"
server_check_host = true
redis_ca = "/redis.pem"
[cache]
ttl = "5min"
layout = "Hash"
transactions = "relaxed"
paging = true
hash = "MD5"
memory = "10 MB"
max_result = 65536
max_lag = "2s"
max_wait = "1s"
verify = 0.001
max_page_rows = 500
[[ranking]]
table = "game.players"
score = "score"
group = "season"
[write_behind]
mysql = "mysql://w:pw@db/queue"
tables = ["game.teams", "`a.b`.`c``d`"]
preload = true
)";

}  // namespace

BOOST_AUTO_TEST_CASE(every_setting_reaches_its_field) {
  const Config config = load_text(everything, {});
  BOOST_TEST(config.mysql.credentials.get().user == "file");
  BOOST_CHECK(config.redis && config.redis->addresses[0].host == "r");
  BOOST_TEST(config.listen.at(0).text() == "0.0.0.0:4000");
  BOOST_CHECK(config.http == Address({"127.0.0.1", 9000}));
  BOOST_CHECK(config.threads == 3 && config.max_connections == 50 && config.log_level == "warning");
  BOOST_CHECK(config.login_timeout == 3s && config.redis_timeout == 40ms && config.drain_timeout == 0s);
  BOOST_CHECK(config.admins == std::vector<std::string>({"root", "ops@10.%"}));

  const Tls& tls = config.tls;
  BOOST_CHECK(tls.clients == ClientTls::required && tls.server == ServerTls::required &&
              tls.server_check_host);
  BOOST_CHECK(tls.certificate.starts_with("/") && tls.certificate.ends_with("/tls/cert.pem"));
  BOOST_CHECK(tls.key == "/etc/key.pem" && tls.server_ca == "/ca.pem" && tls.redis_ca == "/redis.pem");

  const Cache& cache = config.cache;
  BOOST_CHECK(cache.defaults.ttl == 5min && cache.defaults.layout == Layout::hash);
  BOOST_CHECK(cache.defaults.relaxed && cache.defaults.paging && cache.hash == Hash::md5);
  BOOST_CHECK(cache.memory == 10 << 20 && cache.max_result == 65536 && cache.max_page_rows == 500);
  BOOST_CHECK(cache.max_lag == 2s && cache.max_wait == 1s && cache.verify == 0.001);

  BOOST_CHECK(config.rankings == std::vector<Ranking>({{{"game", "players"}, "score", "season"}}));
  const WriteBehind behind{{{"db", 3306}, {"w", "pw"}, "queue"}, {{"game", "teams"}, {"a.b", "c`d"}}, true};
  BOOST_CHECK(config.write_behind == behind);
}

BOOST_AUTO_TEST_CASE(a_file_from_windows_means_the_same) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : everything.substr(1)) saved += c == '\n' ? "  \r\n" : std::string(1, c);
  Config config = load_text(saved, {});
  BOOST_TEST(keep_fixed_settings(load_text(everything, {}), config).empty());
  BOOST_CHECK(config.cache.defaults.ttl == 5min);
}

BOOST_AUTO_TEST_CASE(flags_win_over_the_file) {
  const Config config = load_text(everything, {{"mysql", "mysql://flag@db"}, {"http", ""}, {"threads", "8"}});
  BOOST_CHECK(config.mysql.credentials.get().user == "flag" && !config.http && config.threads == 8 &&
              config.listen.at(0).port == 4000);
  BOOST_TEST(error_of([] {
               load("", {{"threads", "many"}});
             }) == R"(--threads: "many" is not a whole number from 0 to 1024)");
  BOOST_TEST(error_of([] { load("", {}); }).starts_with("no server is named"));
}

BOOST_AUTO_TEST_CASE(a_mistake_gets_its_line_and_cause) {
  using namespace std::string_view_literals;
  const std::pair<std::string_view, const char*> cases[] = {
      {"[cache]\n\ntll = '1s'", R"(:3: unknown setting "tll" under [cache]; the nearest is "ttl")"},
      {"[cache]\nMax-Result = '1MB'", R"(the nearest is "max_result")"},
      {"[cache]\nmax_memory = '1MB'", R"(the nearest is "memory")"},
      {"[[rule]]\ntable = 'a.b'", R"(is "tables")"},
      {"\n[[rules]]\nttl = '1s'", R"(:2: unknown section "rules"; the nearest is "rule")"},
      {"memory = '0'", "belongs under [cache]"},
      {"[cache]\nadmins = ['root']", "belongs above the first [heading]"},
      {"[cache]\nlayout = 'pakced'",
       R"(:2: cache.layout: "pakced" is not one of string, hash, packed; the nearest is "packed")"},
      {"[cache]\nttl = 60", R"(:2: cache.ttl: "60" is not a duration)"},
      {"[cache]\nttl = 60s", "straight quotes"},
      {"[cache]\r\nttl = “60s”\r\n", "straight quotes"},
      {"[cache]\nttl: '60s'", "name = value"},
      {"# a\r[cache]\r", "LF or CRLF"},
      {"threads\u00A0= 1", "no-break space"},
      {"; note", "a comment starts with #"},
      {"\xFF\xFE[\0c\0"sv, "save the file as UTF-8"},
      {"[cache]\nttl = '1s'\nttl = '2s'", ":3: not valid TOML"},
      {"[cache]\nttl = ['1s']", "not a list"},
      {"[cache]\nmemory = 256", "is not a size"},
      {"[cache]\nmax_lag = '0s'", "longer than zero"},
      {"[cache]\nverify = 2", "from 0 to 1"},
      {"[cache]\nverify = nan", "from 0 to 1"},
      {"[[cache]]", "settings go under [cache]"},
      {"[redis]\nhost = 'r'", "it is a setting, not a section"},
      {"listen = []", "the list is empty"},
      {"listen = [3307, '127.0.0.1:3307']", "names 127.0.0.1:3307 twice"},
      {"max_connections = -1", "from 1 to"},
      {"[tls]\ncertificate = 'c.pem'", "both certificate and key"},
      {"[[rule]]\nmatch = 'a(b'", ":2: rule.match: not a regular expression that RE2 takes: missing )"},
      {"[[rule]]\nmatch = \"\\d+\"", "single quotes"},
      {"[[rule]]\nmatch = \"\\bnews\\b\"", "single quotes"},
      {"[[rule]]\ntables = []", "the list is empty"},
      {"[[rule]]\ntables = ['shop.%']", "the wildcards are * and ?"},
      {"[[rule]]\ntables = 'a.b, a.c'", "has a comma"},
      {"[[rule]]\ntables = ['a.b.c']", "write SCHEMA.TABLE"},
      {"\n[[ranking]]\ntable = 'a.b'", ":2: [[ranking]] needs table and score"},
      {"[[ranking]]\ntable = 'players'", "lacks its schema"},
      {"[write_behind]\ntables = ['game.*']", "exact names"},
      {"[write_behind]\nmysql = 'mysql://u:hunter2@db'", "must end in /SCHEMA"},
      {"[write_behind]\nmysql = 'mysql://u@db/q'\ntables = 'a.b'", "no redis is named"},
      {"mysql = mysql://u:hunter2@db", ":1: not valid TOML"},
  };
  for (const auto& entry : cases) {
    const std::string message = error_of([&entry] { load_text(entry.first); });
    BOOST_TEST_INFO_SCOPE(entry.first << "\ngave " << message);
    BOOST_TEST(message.find("rowstash.toml:") != std::string::npos);
    BOOST_TEST(message.find(entry.second) != std::string::npos);
    BOOST_TEST(message.find("hunter2") == std::string::npos);
  }
}

BOOST_AUTO_TEST_CASE(a_file_that_cannot_be_read_says_why) {
  const TempFolder folder;
  BOOST_TEST(error_of([&] {
               load(folder / "none", {});
             }).ends_with("none: cannot read it: No such file or directory"));
  BOOST_TEST(error_of([&] { load(folder.path(), {}); }).ends_with("Is a directory"));
}

BOOST_AUTO_TEST_CASE(a_reload_keeps_what_cannot_change_and_names_it) {
  const Config running = load_text("");
  Config loaded = load_text(everything, {});
  const std::vector<std::string> expected = {
      "mysql",         "redis",        "listen",     "http",         "threads",       "redis_timeout",
      "drain_timeout", "tls.redis_ca", "cache.hash", "cache.memory", "cache.max_lag", "cache.max_page_rows",
      "ranking",       "write_behind"};
  BOOST_TEST(keep_fixed_settings(running, loaded) == expected, boost::test_tools::per_element());
  BOOST_TEST(keep_fixed_settings(running, loaded).empty());
  BOOST_CHECK(loaded.mysql == running.mysql && loaded.cache.memory == running.cache.memory);
  BOOST_CHECK(loaded.cache.defaults.ttl == 5min && loaded.max_connections == 50 && loaded.admins.size() == 2);
}

BOOST_AUTO_TEST_CASE(a_reload_renews_the_credentials_of_urls_that_lead_where_they_did) {
  const TempFolder folder;
  const auto config_with = [&](const std::string& password, const std::string& redis_host) {
    const std::string file = "password_file = '" + folder.write("password", password + '\n') + "'\n";
    return load_text("mysql = 'mysql://u@db'\nmysql_" + file + "redis = 'redis://acl:@" + redis_host +
                         "'\nredis_" + file + "[write_behind]\nmysql = 'mysql://w@db/q'\ntables = 'a.b'\n" +
                         file,
                     {});
  };
  using Names = std::vector<std::string>;
  const Config running = config_with("first", "r");
  const MysqlUrl copy = running.mysql;
  Config loaded = config_with("second", "r");
  BOOST_CHECK(renew_credentials(running, loaded) == Names({"mysql", "redis", "write_behind.mysql"}));
  BOOST_CHECK(copy.credentials.get() == Credentials({"u", "second"}));
  BOOST_TEST(renew_credentials(running, loaded).empty());

  loaded = config_with("third", "elsewhere");
  BOOST_CHECK(renew_credentials(running, loaded) == Names({"mysql", "write_behind.mysql"}));
  loaded = config_with("fourth", "elsewhere");
  BOOST_CHECK(keep_fixed_settings(running, loaded) == Names({"redis"}));
  BOOST_CHECK(loaded.redis && loaded.redis->credentials.get() == Credentials({"acl", "second"}));
  BOOST_TEST(
      error_of([] { load_text("mysql_password_file = 'any'"); }).starts_with("mysql_password_file is set"));
}

BOOST_AUTO_TEST_CASE(a_pool_has_one_user_and_one_password) {
  const TempFolder folder;
  const std::string pool = "[[pool]]\nuser = 'app'\n";
  const auto with_file = [&](const std::string& text) {
    return pool + "password_file = '" + folder.write("password", text) + "'";
  };
  BOOST_TEST(load_text(pool + "password = ' a b '").pools.at(0).password.value() == " a b ");
  BOOST_TEST(load_text(with_file("a b \r\n")).pools.at(0).password.value() == "a b ");
  const auto is_refused = [](const std::string& text, const char* cause) {
    const std::string error = error_of([&] { load_text(text); });
    BOOST_TEST((error.find(cause) != std::string::npos && error.find("hush") == std::string::npos), error);
  };
  is_refused(pool, "either password or password_file");
  is_refused(with_file("hush") + "\npassword = 'hush'", "either password or password_file");
  is_refused(with_file(""), "must hold one line");
  is_refused(with_file("hush\nhush"), "must hold one line");
  is_refused(pool + "password_file = 'missing'", "cannot read it");
  is_refused(pool + "password = 'hush'\n" + pool + "password = 'hush'", "an earlier [[pool]]");
  is_refused(pool + "password = 'hush'\nsize = 0", "pool.size");
}
