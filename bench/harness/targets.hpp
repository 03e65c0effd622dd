// The things that are compared: each is a way from the client to the rig's server, or a stand-in for it.
#pragma once

#include <memory>

#include "client/load.hpp"
#include "harness/rig.hpp"
#include "support/proxy.hpp"
#include "support/redis_server.hpp"

namespace rowstash::bench {

/// A target that has been started. The destructor ends its processes.
struct Running {
  virtual ~Running() = default;

  Endpoint endpoint;
  pid_t proxy = 0, redis = 0;  ///< Zero where it has none.
  bool has_cache = true;
  bool uses_server = true;  ///< Otherwise its answers are not real, and the server's CPU is not counted.
};

struct Target {
  std::string name;
  std::function<std::unique_ptr<Running>(Rig&, Load&)> start;
  bool changes_server = false;  ///< So it must not be left running during another's turn.
  Load* load = nullptr;         ///< What it is sent in place of the comparison's load.
};

/// Rowstash and a Redis of its own. Both run on the core of the thread that makes this.
struct RunningRowstash : Running {
  /// `config` is TOML.
  RunningRowstash(Rig& rig, std::string config, test::RedisOptions redis_options = {}, unsigned threads = 1);
  ~RunningRowstash() override;

  test::RedisServer redis_server;
  test::Proxy process;
};

namespace target {

Target direct();
Target query_cache();
/// The load must be a Workload.
Target floor();
/// For a comparison whose own load the floor cannot answer.
Target floor_of(Workload& hits);
Target haproxy();
Target rowstash(std::string name = "Rowstash", std::string config = "", test::RedisOptions redis = {});
/// With two threads, which may use the client's core too.
Target two_threads();
/// "Rowstash LAYOUT", without a memory tier or held rows, so that every hit comes from Redis.
Target from_redis(const std::string& layout);
/// A shell command that listens on $LISTEN_PORT of 127.0.0.1 and leads to $SERVER_PORT.
Target command(std::string name, std::string shell_command);

}  // namespace target
}  // namespace rowstash::bench
