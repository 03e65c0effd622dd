#include <list>
#include <set>
#include <sstream>

#include "shop.hpp"
#include "support/needs.hpp"
#include "support/redis_server.hpp"

using namespace rowstash::test;

namespace {

std::vector<std::string> split_lines(const std::string& text) {
  std::istringstream in(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

bool has_chromium() {
  return run({"sh", "-c", "command -v chromium"}).status == 0;
}

/// The page after its script has run.
std::string page_in_browser(std::uint16_t port) {
  const TempFolder profile;
  return output_of({"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--log-level=3",
                    "--no-proxy-server", "--disable-background-networking",
                    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                    "--user-data-dir=" + profile.path(), "--virtual-time-budget=1000", "--dump-dom",
                    "http://" + loopback(port) + "/"});
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_manual_lists_exactly_the_metrics) {
  const RedisServer redis({.flags = {"--appendonly", "yes"}});
  const Shop shop({.redis = redis.url(),
                   .config = "[cache]\npaging = true\n[[ranking]]\ntable = 'shop.secrets'\nscore = 'pin'\n"
                             "[write_behind]\ntables = ['shop.products']\nmysql = '" +
                             shared_database().url("admin") + "/shop'"});
  std::set<std::string> served, documented;
  for (const std::string& line : split_lines(shop.proxy.get("/metrics").body))
    if (line.starts_with("# TYPE rowstash_"))
      BOOST_TEST(served.insert(line.substr(16, line.rfind(' ') - 16)).second, line);
  bool in_table = false;
  for (const std::string& line : split_lines(read_file(source_path("docs/operations.md")))) {
    in_table = line.starts_with("| metric |") || (in_table && line.starts_with("|"));
    if (in_table && line.starts_with("| `"))
      documented.insert(line.substr(3, line.find_first_of("`{", 3) - 3));
  }
  for (const std::string& name : served)
    BOOST_TEST(documented.contains(name), name << " is not in the manual");
  for (const std::string& name : documented) BOOST_TEST(served.contains(name), name << " is not served");
}

BOOST_AUTO_TEST_CASE(a_statement_stays_text_in_the_page_the_metrics_and_the_log,
                     *needs("chromium", has_chromium)) {
  Shop shop({.config = with_admin + "log_level = 'debug'\n[cache]\nverify = 1"});
  const std::string name = "`</code><script>document.title='x'</script>\"\\\nforged 1`";
  const std::string read = "SELECT name AS " + name + " FROM products";
  BOOST_TEST(eventually([&] {
    shop.app.query(read);
    return shop.proxy.metric("rowstash_verified_total") > 0;
  }));
  // A write that no log tells of makes verify log the statement.
  shop.direct.query("SET sql_log_bin = 0; UPDATE products SET name = 'mate'");
  shop.app.query(read);
  BOOST_TEST(shop.proxy.logs("<script>"));
  shop.proxy.connect({.schema = "shop", .charset = "latin1"}).query("SELECT id AS `caf\xE9` FROM products");

  BOOST_TEST(!has(shop.proxy.log(), "\nforged"));
  BOOST_TEST(!has(shop.proxy.get("/metrics").body, "forged"));
  const std::string top = shop.admin.text("ROWSTASH TOP"), data = shop.proxy.get("/data").body;
  BOOST_TEST(has(top, name));
  BOOST_TEST(has(data, R"(</script>\"\\\nforged 1)"));
  BOOST_TEST(!has(top + data, "\xE9"));

  const std::string page = page_in_browser(shop.proxy.http_port());
  BOOST_TEST(has(page, "&lt;/code&gt;&lt;script&gt;document.title='x'&lt;/script&gt;\"\\\nforged 1"));
  BOOST_TEST(has(page, "<title>Rowstash</title>"));
  BOOST_TEST(has(page, R"(<b id="redis">none</b>)"));
}

BOOST_AUTO_TEST_CASE(the_history_is_kept_in_the_proxy) {
  Shop shop;
  BOOST_TEST(shop.becomes_hit("SELECT name FROM products"));
  const auto counts = [&shop](const char* name) {
    return std::to_string(static_cast<int>(shop.proxy.metric(name)));
  };
  const std::string point =
      ',' + counts("rowstash_hits_total") + ',' + counts("rowstash_misses_total") + ",1,";
  BOOST_TEST(eventually([&] { return has(shop.proxy.get("/data").body, point); }));
  BOOST_TEST(has(shop.proxy.get("/data?after=99999999999999").body, R"("points":[])"));
}

BOOST_AUTO_TEST_CASE(a_lost_redis_is_reported_and_is_not_ill_health) {
  RedisServer redis;
  Shop shop({.redis = redis.url()});
  BOOST_TEST(eventually([&] { return shop.proxy.get("/healthz").body == "ok\n"; }));
  redis.kill();
  BOOST_TEST(eventually([&] {
    shop.app.query("SELECT name FROM products");
    return shop.proxy.metric("rowstash_redis_up") == 0;
  }));
  const HttpReply reply = shop.proxy.get("/healthz");
  BOOST_TEST(reply.status == 200);
  BOOST_TEST(has(reply.body, "Redis is out of reach"));
}

BOOST_AUTO_TEST_CASE(odd_requests_get_an_answer_and_do_no_harm) {
  const Shop shop;
  const std::pair<std::string, const char*> cases[] = {
      {"GET /metrics?x=1 HTTP/1.0\r\n\r\n", "200"},
      {"GET /absent HTTP/1.1\r\n\r\n", "404"},
      {"GET /%zz HTTP/1.1\r\n\r\n", "404"},
      {"GET /data?after HTTP/1.1\r\n\r\n", "200"},
      {"POST /metrics HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi", "405"},
      {"SELECT 1;\r\n\r\n", "400"},
      {"GET / HTTP/1.1\r\nX: " + std::string(17'000, 'x'), "400"},
  };
  for (const auto& [request, status] : cases) {
    const Socket socket(shop.proxy.http_port());
    socket.send(request.substr(0, 5));
    socket.send(request.substr(5));
    BOOST_TEST(socket.receive(12) == std::string("HTTP/1.1 ") + status, request.substr(0, 40));
  }
  const Socket head(shop.proxy.http_port());
  head.send("HEAD / HTTP/1.1\r\n\r\n");
  BOOST_TEST(head.receive_all().ends_with("\r\n\r\n"));

  std::list<Socket> silent;
  for (int i = 0; i < 40; ++i) silent.emplace_back(shop.proxy.http_port());
  BOOST_TEST(silent.back().receive(12) == "HTTP/1.1 503");
  BOOST_TEST(shop.proxy.connect().value("SELECT 1") == "1");
  silent.clear();
  BOOST_TEST(eventually([&] { return shop.proxy.get("/healthz").status == 200; }));
}
