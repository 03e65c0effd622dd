// Throwaway Redis deployments of several processes on loopback.
#pragma once

#include <deque>

#include "support/redis_server.hpp"

namespace rowstash::test {

/// A master, its replica and sentinels. The constructor returns once they could fail over.
class SentinelGroup {
 public:
  static constexpr const char* master_name = "shop";

  /// The password is the servers'. The sentinels have none.
  explicit SentinelGroup(std::size_t sentinels = 1, const std::string& password = "");

  /// The server that the first running sentinel names.
  RedisServer& master();
  RedisServer& sentinel(std::size_t index) { return sentinels_.at(index); }
  /// Waits until the master has a replica that is in step, and that every running sentinel would promote.
  void await_replica();

  /// As --redis takes it.
  std::string url() const;

 private:
  std::string password_;
  std::deque<RedisServer> servers_, sentinels_;
};

/// Masters that share the slots evenly, each with one replica or none. The constructor returns once all
/// agree.
class RedisCluster {
 public:
  explicit RedisCluster(std::size_t masters = 3, bool replicas = false);

  /// The first masters, then their replicas.
  std::deque<RedisServer>& nodes() { return nodes_; }
  /// The master of the key's slot, as the first running node sees it.
  RedisServer& owner_of(const std::string& key);
  /// A running master that does not hold the key.
  RedisServer& master_without(const std::string& key);
  /// Sends a command to the master of its second word.
  RedisReply command(const CommandLine& words) { return owner_of(words.at(1)).command(words); }
  /// Of all running masters, in order.
  std::vector<std::string> keys(const std::string& pattern = "*");

  /// Moves all keys of this key's slot to `to`. Until finish_move(), the old master answers ASK for them.
  void start_move(const std::string& key, RedisServer& to);
  /// From then on it answers MOVED.
  void finish_move(const std::string& key, RedisServer& to);

  /// Waits until all running nodes say that the cluster is whole, and each replica is in step.
  void await_agreement();

  /// As --redis takes it, naming only the first node.
  std::string url() const { return nodes_.front().url(); }

 private:
  std::vector<RedisServer*> running_masters();

  std::deque<RedisServer> nodes_;
};

}  // namespace rowstash::test
