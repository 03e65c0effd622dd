#include "support/redis_server.hpp"

#include <hiredis/hiredis.h>

#include <algorithm>
#include <stdexcept>

#include "support/certificates.hpp"
#include "support/eventually.hpp"
#include "support/net.hpp"

namespace rowstash::test {
namespace {

RedisReply copy_reply(const redisReply& reply) {
  using Kind = RedisReply::Kind;
  switch (reply.type) {
    case REDIS_REPLY_NIL:
      return {};
    case REDIS_REPLY_INTEGER:
      return {Kind::integer, std::to_string(reply.integer), reply.integer};
    case REDIS_REPLY_ARRAY: {
      RedisReply array{Kind::array};
      for (std::size_t i = 0; i < reply.elements; ++i)
        array.elements.push_back(copy_reply(*reply.element[i]));
      return array;
    }
    default:
      return {reply.type == REDIS_REPLY_ERROR ? Kind::error : Kind::text, std::string(reply.str, reply.len)};
  }
}

RedisReply round_trip(redisContext& link, const CommandLine& words) {
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  for (const std::string& word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  const std::unique_ptr<void, void (*)(void*)> reply(
      redisCommandArgv(&link, static_cast<int>(words.size()), starts.data(), sizes.data()), freeReplyObject);
  if (!reply) throw std::runtime_error("Redis " + words[0] + ": " + link.errstr);
  return copy_reply(*static_cast<redisReply*>(reply.get()));
}

}  // namespace

std::vector<std::string> RedisReply::texts() const {
  std::vector<std::string> all(elements.size());
  std::transform(elements.begin(), elements.end(), all.begin(),
                 [](const auto& element) { return element.text; });
  return all;
}

RedisReply redis_command(std::uint16_t port, const CommandLine& words, const std::string& password) {
  const std::unique_ptr<redisContext, void (*)(redisContext*)> link(redisConnect("127.0.0.1", port),
                                                                    redisFree);
  if (link->err) throw std::runtime_error("Redis at " + loopback(port) + ": " + link->errstr);
  redisSetTimeout(link.get(), {.tv_sec = patience.count()});
  if (!password.empty()) round_trip(*link, {"AUTH", password});
  return round_trip(*link, words);
}

RedisServer::RedisServer(RedisOptions options)
    : options_(std::move(options)), port_(free_port()), tls_port_(options_.tls ? free_port() : 0) {
  process_.folder().write("redis.conf", options_.config);
  start();
}

void RedisServer::start() {
  CommandLine line{environment("ROWSTASH_REDIS_SERVER", "redis-server"), process_.folder() / "redis.conf"};
  line = line + CommandLine{"--bind", "127.0.0.1", "--port", std::to_string(port_), "--save", ""};
  if (!options_.password.empty()) line = line + CommandLine{"--requirepass", options_.password};
  if (options_.tls) {
    const Certificates& files = server_certificates();
    line = line + CommandLine{"--tls-port", std::to_string(tls_port_), "--tls-auth-clients", "no"} +
           CommandLine{"--tls-cert-file", files.certificate, "--tls-key-file", files.key};
  }
  process_.start(line + options_.flags);
  process_.await_port(port_);
  if (!eventually([&] { return !command({"PING"}).text.starts_with("LOADING"); })) {
    throw std::runtime_error("Redis did not finish loading its snapshot");
  }
}

void RedisServer::restart() {
  kill();
  start();
}

std::vector<std::string> RedisServer::keys(const std::string& pattern) const {
  std::vector<std::string> found = command({"KEYS", pattern}).texts();
  std::sort(found.begin(), found.end());
  return found;
}

std::string RedisServer::url() const {
  const std::string login = options_.password.empty() ? "" : ":" + options_.password + "@";
  return options_.tls ? "rediss://" + login + loopback(tls_port_) : "redis://" + login + loopback(port_);
}

}  // namespace rowstash::test
