#include "proxy/admin/http_server.hpp"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/url/parse.hpp>
#include <sstream>

#include "io/stream.hpp"
#include "proxy/admin/hosts.hpp"
#include "proxy/admin/metrics.hpp"
#include "sql/text.hpp"

namespace rowstash::proxy::admin {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t most_http_clients = 32;
constexpr std::chrono::seconds http_time_limit{10};
constexpr std::string_view plain_text = "text/plain; charset=utf-8";
constexpr std::string_view dashboard_page =
#include "dashboard_page.inc"
    ;

std::string serialize(unsigned status, std::string_view type, std::string body, bool with_body = true) {
  http::response<http::string_body> response;
  response.result(status);
  response.keep_alive(false);
  response.set(http::field::content_type, type);
  response.set(http::field::cache_control, "no-store");
  response.set("X-Content-Type-Options", "nosniff");
  response.set("Content-Security-Policy",
               "default-src 'none'; connect-src 'self'; script-src 'unsafe-inline'; style-src "
               "'unsafe-inline'; img-src data:");
  if (response.result() == http::status::method_not_allowed) response.set(http::field::allow, "GET, HEAD");
  response.content_length(body.size());
  if (with_body) response.body() = std::move(body);

  return (std::ostringstream() << response).str();
}

}  // namespace

HttpServer::HttpServer(Services& services, const io::Handle& socket)
    : services_(services), dashboard_(services) {
  const std::string busy = serialize(503, plain_text, "too many connections\n");
  const auto accept = [this, busy](int descriptor) {
    if (clients_ == most_http_clients) return io::refuse(descriptor, busy);
    ++clients_;
    loop_.spawn(serve(descriptor));
  };
  listener_.emplace(loop_, socket, accept, busy);
  loop_.spawn(dashboard_.keep_history());
}

// One request a connection, which keeps idle browsers from holding the few places.
io::Task<> HttpServer::serve(int descriptor) {
  const auto leave = [](std::size_t* clients) { --*clients; };
  const std::unique_ptr<std::size_t, decltype(leave)> place(&clients_, leave);
  io::Stream stream(descriptor);
  stream.close_at(io::Clock::now() + http_time_limit);

  http::request_parser<http::empty_body> parser;
  parser.header_limit(16 << 10);
  boost::beast::error_code error;
  do {
    const bool more = co_await stream.fill();
    if (!more) co_return;
    stream.consume(parser.put(boost::asio::buffer(stream.input()), error));
  } while (error == http::error::need_more || (!error && !parser.is_header_done()));

  const http::verb method = parser.get().method();
  Content content{400, plain_text, "bad request: " + error.message() + '\n'};
  if (!error && method != http::verb::get && method != http::verb::head)
    content = {405, plain_text, "everything here is read-only\n"};
  else if (!error)
    content = co_await get(parser.get().target());
  const std::string bytes =
      serialize(content.status, content.type, std::move(content.body), method != http::verb::head);
  co_await stream.write(bytes);
}

io::Task<HttpServer::Content> HttpServer::get(std::string_view target) {
  const auto url = boost::urls::parse_origin_form(target);
  const std::string path = url ? url->path() : "";
  if (path == "/") co_return Content{200, "text/html; charset=utf-8", std::string(dashboard_page)};
  if (path == "/data") {
    constexpr std::int64_t day = 86'400;
    const auto number = [&url](const char* name, std::int64_t usual) {
      const auto given = url->params().find(name);
      return given == url->params().end() ? usual
                                          : sql::number_in<std::int64_t>((*given).value).value_or(usual);
    };
    const std::chrono::seconds period(std::clamp<std::int64_t>(number("period", day), 0, day));
    std::string data = co_await dashboard_.data(number("after", 0), period);
    co_return Content{200, "application/json", std::move(data)};
  }
  if (path != "/metrics" && path != "/healthz" && path != "/readyz")
    co_return Content{404, plain_text, "not found; there are /, /metrics, /healthz and /readyz\n"};

  // Each worker must answer for this, so one that is stuck fails a health check too.
  const Counters counters = co_await gather_counters(services_);
  if (path == "/healthz") co_return health();
  if (path == "/readyz") co_return co_await readiness();
  co_return Content{200, "text/plain; version=0.0.4; charset=utf-8", prometheus_text(services_, counters)};
}

// What only costs hits is no cause for a load balancer to take the proxy away from its clients.
HttpServer::Content HttpServer::health() const {
  if (services_.leaving.load()) return {503, plain_text, "draining\n"};
  std::string body = "ok\n";
  if (!services_.ledger.current(cache::Clock::now()))
    body += "no hits: the change log is behind or out of reach\n";
  if (!services_.catalog.current().catalog) body += "no hits: the catalog is being loaded\n";
  if (services_.redis && !services_.redis->health().up) body += "Redis is out of reach\n";
  return {200, plain_text, body};
}

io::Task<HttpServer::Content> HttpServer::readiness() {
  if (services_.leaving.load()) co_return health();
  if (io::Clock::now() < readiness_until_) co_return readiness_;
  const Readiness found = co_await find_readiness(services_);
  readiness_ = found.is_ready ? Content{200, plain_text, "ready\n" + found.text}
                              : Content{503, plain_text, found.text};
  readiness_until_ = io::Clock::now() + std::chrono::milliseconds(500);
  co_return readiness_;
}

}  // namespace rowstash::proxy::admin
