#include "harness/targets.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "harness/floor.hpp"
#include "harness/machine.hpp"

namespace rowstash::bench {
namespace {

struct RunningQueryCache : Running {
  explicit RunningQueryCache(Rig& rig) : rig(rig) {
    endpoint = rig.server();
    rig.query("SET GLOBAL query_cache_size = 268435456, GLOBAL query_cache_type = ON");
  }
  ~RunningQueryCache() override {
    rig.query("SET GLOBAL query_cache_type = OFF, GLOBAL query_cache_size = 0");
  }

  Rig& rig;
};

struct RunningFloor : Running {
  RunningFloor(Rig& rig, Workload& workload) : floor(rig.server(), workload) {
    endpoint = rig.through(floor.port());
    proxy = floor.pid();
    uses_server = false;
  }

  Floor floor;
};

struct RunningCommand : Running {
  RunningCommand(Rig& rig, const std::string& shell_command, std::string_view config = {}) {
    endpoint = rig.through(test::free_port());
    const std::string folder =
        config.empty() ? std::filesystem::current_path().string() : process.folder().path();
    process.folder().write("config", config);
    process.start({"env", "--chdir", folder, fmt::format("LISTEN_PORT={}", endpoint.port),
                   fmt::format("SERVER_PORT={}", rig.server().port), "sh", "-c", "exec " + shell_command});
    process.await_port(endpoint.port);
    proxy = process.pid();
  }

  test::Process process;
};

constexpr std::string_view haproxy_config = R"(global
  nbthread 1
  maxconn 2000
listen relay
  mode tcp
  timeout connect 1m
  timeout client 10m
  timeout server 10m
  bind "127.0.0.1:${LISTEN_PORT}"
  server database "127.0.0.1:${SERVER_PORT}"
)";

}  // namespace

RunningRowstash::RunningRowstash(Rig& rig, std::string config, test::RedisOptions redis_options,
                                 unsigned threads)
    : redis_server(std::move(redis_options)),
      process(rig.database(),
              {.redis = redis_server.url(), .config = std::move(config), .http = false, .threads = threads}) {
  endpoint = rig.through(process.port());
  proxy = process.process().pid();
  redis = redis_server.process().pid();
}

// A program that was built to record its profile writes that as it exits.
RunningRowstash::~RunningRowstash() {
  if (process.process().running()) process.process().stop();
}

namespace target {

Target direct() {
  return {"direct", [](Rig& rig, Load&) {
            auto running = std::make_unique<Running>();
            running->endpoint = rig.server();
            running->has_cache = false;
            return running;
          }};
}

Target query_cache() {
  return {"query cache", [](Rig& rig, Load&) { return std::make_unique<RunningQueryCache>(rig); }, true};
}

Target floor() {
  return {"floor", [](Rig& rig, Load& load) {
            return std::make_unique<RunningFloor>(rig, dynamic_cast<Workload&>(load));
          }};
}

Target floor_of(Workload& hits) {
  Target target = floor();
  target.load = &hits;
  return target;
}

Target haproxy() {
  return {"HAProxy", [](Rig& rig, Load&) {
            auto running =
                std::make_unique<RunningCommand>(rig, "/usr/sbin/haproxy -db -f config", haproxy_config);
            running->has_cache = false;
            return running;
          }};
}

Target rowstash(std::string name, std::string config, test::RedisOptions redis) {
  return {std::move(name), [config = std::move(config), redis = std::move(redis)](Rig& rig, Load&) {
            return std::make_unique<RunningRowstash>(rig, config, redis);
          }};
}

Target two_threads() {
  return {"Rowstash, 2 threads", [](Rig& rig, Load&) {
            const OnCore anywhere(Core::any);
            return std::make_unique<RunningRowstash>(rig, "", test::RedisOptions(), 2);
          }};
}

Target from_redis(const std::string& layout) {
  return rowstash(
      "Rowstash " + layout,
      fmt::format("[cache]\nmemory = \"0\"\nrow_memory = \"0\"\nttl = \"1h\"\nlayout = \"{}\"\n", layout));
}

Target command(std::string name, std::string shell_command) {
  return {std::move(name), [line = std::move(shell_command)](Rig& rig, Load&) {
            return std::make_unique<RunningCommand>(rig, line);
          }};
}

}  // namespace target
}  // namespace rowstash::bench
