// One loop's view of a deployment: which process holds which keys, and which are down.
#pragma once

#include <map>

#include "redis/node_connection.hpp"

namespace rowstash::redis {

/// Calls of one lane share a connection to each node.
using Lane = std::size_t;
inline constexpr Lane usual_lane = 0, patient_lane = 1;

/// Each loop finds all this out for itself, so that a call takes no lock. It lives as long as its loop.
class Router {
 public:
  /// The calling loop's, made on first use.
  static Router& of(const std::shared_ptr<Deployment>& deployment);

  explicit Router(std::shared_ptr<Deployment> deployment);
  Router(const Router&) = delete;
  ~Router();

  io::Task<Reply> call(const RedisCommand& command, Lane lane, policy::Duration timeout);

 private:
  struct Node {
    policy::Address address;
    NodeConnection::Peer peer = NodeConnection::Peer::server;
    std::map<Lane, std::shared_ptr<NodeConnection>> connections;
    std::string trouble;  ///< Why it is down. Empty while it is not known to be.
    bool is_master = false;
    io::Time reconnected;
  };
  using NodePtr = std::shared_ptr<Node>;

  io::Task<Reply> follow_redirections(const RedisCommand& command, Lane lane, io::Time deadline);
  NodePtr node_for(const RedisCommand& command) const;
  NodePtr node_at(const policy::Address& address);
  std::shared_ptr<NodeConnection> connection_to(Node& node, Lane lane);
  io::Task<Reply> send(NodePtr node, Lane lane, const RedisCommand& command, io::Time deadline,
                       bool asking = false);
  void on_demoted(Node& node);
  io::Task<> revive(std::weak_ptr<Node> down);
  io::Time patient_deadline() const;
  void report_health();

  // In router_survey.cpp.
  static io::Task<> keep_surveying(std::shared_ptr<Router> router);
  io::Task<> release_early_calls();
  io::Task<> ask_sentinels();
  io::Task<> ask_for_slots();
  void set_master(const NodePtr& master);
  void set_owner(std::size_t slot, const NodePtr& owner);
  void forget_unused_nodes();

  std::shared_ptr<Deployment> deployment_;
  io::Loop& loop_ = io::Loop::current();
  std::vector<NodePtr> nodes_;   ///< Those of the URL first, which are never forgotten.
  NodePtr master_;               ///< Outside a cluster.
  std::vector<NodePtr> owners_;  ///< In a cluster, the master of each slot.
  std::size_t surveys_ = 0;
  bool surveyed_ = false;  ///< The first survey has ended, and the calls that waited for it are on their way.
  std::vector<std::shared_ptr<io::Event>> early_calls_;
  io::Event wants_survey_;
  std::string survey_failure_ = "Redis has not answered yet";
  bool troubled_ = false;
};

}  // namespace rowstash::redis
