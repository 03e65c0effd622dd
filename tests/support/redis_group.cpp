#include "support/redis_group.hpp"

#include <algorithm>
#include <stdexcept>

#include "support/eventually.hpp"
#include "support/net.hpp"

namespace rowstash::test {
namespace {

/// How long a process is silent before the others give it up. Less would cause failovers on a busy machine.
constexpr const char* failure_milliseconds = "1500";
constexpr std::size_t cluster_slots = 16384;

CommandLine prompt_replication() {
  return {"--repl-diskless-sync-delay", "0"};
}

void await_group(const std::string& what, const std::function<bool()>& condition) {
  if (!eventually(condition)) throw std::runtime_error("gave up waiting until " + what);
}

RedisReply must_accept(const RedisServer& server, const CommandLine& words) {
  RedisReply reply = server.command(words);
  if (reply.kind == RedisReply::Kind::error)
    throw std::runtime_error(words[0] + " " + words[1] + ": " + reply.text);
  return reply;
}

bool reply_has(const RedisServer& server, const CommandLine& words, const std::string& text) {
  return server.command(words).text.find(text) != std::string::npos;
}

RedisServer& server_at(std::deque<RedisServer>& servers, const std::string& port) {
  for (RedisServer& server : servers)
    if (std::to_string(server.port()) == port) return server;
  throw std::runtime_error("no Redis of this group has port " + port);
}

RedisServer& first_running_of(std::deque<RedisServer>& servers) {
  for (RedisServer& server : servers)
    if (server.process().running()) return server;
  throw std::runtime_error("no Redis of this group is running");
}

std::string cluster_id(const RedisServer& node) {
  return node.command({"CLUSTER", "MYID"}).text;
}

/// From a reply of names and values in turn.
std::string sentinel_field(const RedisReply& fields, const std::string& name) {
  const auto texts = fields.texts();
  const auto found = std::find(texts.begin(), texts.end(), name);
  return found == texts.end() ? "" : *std::next(found);
}

}  // namespace

SentinelGroup::SentinelGroup(std::size_t sentinels, const std::string& password) : password_(password) {
  RedisOptions options{.flags = prompt_replication() + CommandLine{"--masterauth", password},
                       .password = password};
  const std::string port = std::to_string(servers_.emplace_back(options).port());
  must_accept(servers_.emplace_back(options), {"REPLICAOF", "127.0.0.1", port});
  // A sentinel looks for replicas when it starts, and then only every ten seconds.
  await_group("the replica is in step",
              [&] { return reply_has(servers_[1], {"INFO"}, "master_link_status:up"); });

  const std::string name = master_name;
  std::string config =
      "sentinel monitor " + name + " 127.0.0.1 " + port + " " + std::to_string(sentinels / 2 + 1) + "\n";
  config += "sentinel down-after-milliseconds " + name + " " + failure_milliseconds + "\n";
  config += "sentinel failover-timeout " + name + " 5000\n";
  if (!password.empty()) config += "sentinel auth-pass " + name + " " + password + "\n";
  for (std::size_t i = 0; i < sentinels; ++i)
    sentinels_.emplace_back(RedisOptions{.flags = {"--sentinel"}, .config = config});
  await_replica();
}

RedisServer& SentinelGroup::master() {
  const auto address =
      first_running_of(sentinels_).command({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", master_name});
  return server_at(servers_, address.texts().at(1));
}

void SentinelGroup::await_replica() {
  const auto is_sound = [](const RedisReply& replica) {
    return sentinel_field(replica, "flags") == "slave" &&
           sentinel_field(replica, "master-link-status") == "ok";
  };
  for (const RedisServer& sentinel : sentinels_) {
    if (!sentinel.process().running()) continue;
    await_group("a sentinel could fail over", [&] {
      const auto replicas = sentinel.command({"SENTINEL", "REPLICAS", master_name}).elements;
      return std::any_of(replicas.begin(), replicas.end(), is_sound) &&
             sentinel.command({"SENTINEL", "SENTINELS", master_name}).elements.size() + 1 ==
                 sentinels_.size();
    });
  }
}

std::string SentinelGroup::url() const {
  std::string text = "redis+sentinel://" + (password_.empty() ? "" : ":" + password_ + "@");
  for (const RedisServer& sentinel : sentinels_) text += loopback(sentinel.port()) + ",";
  text.back() = '/';
  return text + master_name;
}

RedisCluster::RedisCluster(std::size_t masters, bool replicas) {
  for (std::size_t i = 0; i < masters * (replicas ? 2 : 1); ++i) {
    const std::string bus_port = std::to_string(free_port());
    const CommandLine flags{"--cluster-enabled",
                            "yes",
                            "--cluster-port",
                            bus_port,
                            "--cluster-node-timeout",
                            failure_milliseconds,
                            "--cluster-replica-validity-factor",
                            "0"};
    const RedisServer& node = nodes_.emplace_back(RedisOptions{.flags = flags + prompt_replication()});
    must_accept(node, {"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(i + 1)});
    if (i < masters)
      must_accept(node, {"CLUSTER", "ADDSLOTSRANGE", std::to_string(cluster_slots * i / masters),
                         std::to_string(cluster_slots * (i + 1) / masters - 1)});
    for (std::size_t earlier = 0; earlier < i; ++earlier)
      must_accept(nodes_[earlier], {"CLUSTER", "MEET", "127.0.0.1", std::to_string(node.port()), bus_port});
  }
  for (std::size_t i = masters; i < nodes_.size(); ++i) {
    const CommandLine follow{"CLUSTER", "REPLICATE", cluster_id(nodes_[i - masters])};
    await_group("a replica knows its master", [&] { return nodes_[i].command(follow).text == "OK"; });
    // A master votes only for a replica that it knows to be one.
    for (std::size_t voter = 0; voter < masters; ++voter)
      await_group("the masters know a replica", [&] {
        return !nodes_[voter].command({"CLUSTER", "REPLICAS", follow[2]}).elements.empty();
      });
  }
  await_agreement();
}

void RedisCluster::await_agreement() {
  for (const RedisServer& node : nodes_) {
    if (!node.process().running()) continue;
    await_group("the cluster is whole", [&] {
      return reply_has(node, {"CLUSTER", "INFO"}, "cluster_state:ok") &&
             !reply_has(node, {"INFO"}, "master_link_status:down");
    });
  }
}

RedisServer& RedisCluster::owner_of(const std::string& key) {
  const RedisServer& asked = first_running_of(nodes_);
  const long long slot = asked.command({"CLUSTER", "KEYSLOT", key}).integer;
  for (const RedisReply& range : asked.command({"CLUSTER", "SLOTS"}).elements)
    if (range.elements[0].integer <= slot && slot <= range.elements[1].integer)
      return server_at(nodes_, range.elements[2].elements[1].text);
  throw std::runtime_error("no node holds " + key);
}

std::vector<RedisServer*> RedisCluster::running_masters() {
  std::vector<RedisServer*> masters;
  for (RedisServer& node : nodes_)
    if (node.process().running() && reply_has(node, {"INFO", "replication"}, "role:master"))
      masters.push_back(&node);
  return masters;
}

RedisServer& RedisCluster::master_without(const std::string& key) {
  const auto masters = running_masters();
  return *masters.at(masters.at(0) == &owner_of(key) ? 1 : 0);
}

std::vector<std::string> RedisCluster::keys(const std::string& pattern) {
  std::vector<std::string> all;
  for (const RedisServer* master : running_masters()) all = all + master->keys(pattern);
  std::sort(all.begin(), all.end());
  return all;
}

void RedisCluster::start_move(const std::string& key, RedisServer& to) {
  const RedisServer& from = owner_of(key);
  const std::string slot = from.command({"CLUSTER", "KEYSLOT", key}).text;
  must_accept(to, {"CLUSTER", "SETSLOT", slot, "IMPORTING", cluster_id(from)});
  must_accept(from, {"CLUSTER", "SETSLOT", slot, "MIGRATING", cluster_id(to)});
  const CommandLine migrate{"MIGRATE", "127.0.0.1", std::to_string(to.port()), "", "0", "60000",
                            "REPLACE", "KEYS"};
  for (;;) {
    const auto keys = from.command({"CLUSTER", "GETKEYSINSLOT", slot, "1000"}).texts();
    if (keys.empty()) return;
    must_accept(from, migrate + keys);
  }
}

void RedisCluster::finish_move(const std::string& key, RedisServer& to) {
  const CommandLine assign{"CLUSTER", "SETSLOT", to.command({"CLUSTER", "KEYSLOT", key}).text, "NODE",
                           cluster_id(to)};
  must_accept(to, assign);
  for (const RedisServer* master : running_masters()) must_accept(*master, assign);
  await_group("the slot's new master is known", [&] { return &owner_of(key) == &to; });
}

}  // namespace rowstash::test
