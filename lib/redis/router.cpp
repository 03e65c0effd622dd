#include "redis/router.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "redis/topology.hpp"

namespace rowstash::redis {
namespace {

constexpr int max_redirections = 5;
constexpr policy::Duration first_pause{25}, longest_pause{400};
/// A new connection takes several round trips, which a short timeout might never allow.
constexpr policy::Duration least_patience{1000};

}  // namespace

Router& Router::of(const std::shared_ptr<Deployment>& deployment) {
  struct Known {
    std::size_t loop;
    const Deployment* deployment;  ///< Its router keeps it alive, so no other has that address on that loop.
    Router* router;
    std::weak_ptr<Router> alive;
  };
  thread_local std::vector<Known> known;
  io::Loop& loop = io::Loop::current();
  for (const Known& one : known)
    if (one.loop == loop.id() && one.deployment == deployment.get()) return *one.router;

  std::erase_if(known, [](const Known& one) { return one.alive.expired(); });
  const auto router = std::make_shared<Router>(deployment);
  known.push_back({loop.id(), deployment.get(), router.get(), router});
  loop.spawn(keep_surveying(router));
  return *router;
}

Router::Router(std::shared_ptr<Deployment> deployment) : deployment_(std::move(deployment)) {
  const policy::RedisUrl& url = deployment_->url;
  const auto peer =
      url.sentinel_master.empty() ? NodeConnection::Peer::server : NodeConnection::Peer::sentinel;
  for (const policy::Address& address : url.addresses)
    nodes_.push_back(std::make_shared<Node>(Node{address, peer}));
}

Router::~Router() {
  if (troubled_) --deployment_->troubled_loops;
}

io::Task<Reply> Router::call(const RedisCommand& command, Lane lane, policy::Duration timeout) {
  const io::Time deadline = io::Clock::now() + timeout;
  if (!surveyed_) {
    const auto turn = early_calls_.emplace_back(std::make_shared<io::Event>());
    co_await turn->wait(deadline);
  }
  Reply reply = co_await follow_redirections(command, lane, deadline);
  if (reply.failed()) deployment_->errors.fetch_add(1, std::memory_order_relaxed);
  co_return reply;
}

// Each error that sends the command again says that it has not run.
io::Task<Reply> Router::follow_redirections(const RedisCommand& command, Lane lane, io::Time deadline) {
  NodePtr node = node_for(command);
  if (!node)
    co_return Reply{.text = survey_failure_.empty() ? "no node holds the key's slot" : survey_failure_};
  bool asking = false;
  for (int attempt = 0;; ++attempt) {
    Reply reply = co_await send(node, lane, command, deadline, asking);
    const Reply& first = command.count() > 1 && !reply.failed() ? reply.elements.front() : reply;
    if (first.kind != Reply::Kind::error || attempt == max_redirections) co_return reply;

    if (const auto redirection = parse_redirection(first, node->address.host)) {
      node = node_at(redirection->address);
      asking = !redirection->moved;
      if (redirection->moved) {
        set_owner(redirection->slot, node);
        wants_survey_.set();
      }
    } else if (first.is_error("NOSCRIPT") && command.script() != nullptr) {
      connection_to(*node, lane)->forget_scripts();
    } else {
      if (first.is_error("READONLY")) on_demoted(*node);
      if (first.is_error("CLUSTERDOWN")) wants_survey_.set();
      co_return reply;
    }
  }
}

Router::NodePtr Router::node_for(const RedisCommand& command) const {
  if (owners_.empty()) return master_;
  if (const auto slot = command.slot()) return owners_[*slot];
  const auto up = std::ranges::find_if(
      nodes_, [](const NodePtr& node) { return node->is_master && node->trouble.empty(); });
  return up == nodes_.end() ? owners_.front() : *up;
}

Router::NodePtr Router::node_at(const policy::Address& address) {
  for (const NodePtr& node : nodes_)
    if (node->address == address && node->peer == NodeConnection::Peer::server) return node;
  return nodes_.emplace_back(std::make_shared<Node>(Node{address}));
}

std::shared_ptr<NodeConnection> Router::connection_to(Node& node, Lane lane) {
  std::shared_ptr<NodeConnection>& connection = node.connections[lane];
  if (!connection || connection->is_closed())
    connection = NodeConnection::open(deployment_, node.address, node.peer);
  return connection;
}

io::Task<Reply> Router::send(NodePtr node, Lane lane, const RedisCommand& command, io::Time deadline,
                             bool asking) {
  if (!node->trouble.empty()) co_return Reply{.text = node->trouble};
  const auto connection = connection_to(*node, lane);
  Reply reply = co_await connection->call(command, deadline, asking);
  if (reply.kind >= Reply::Kind::unsent && connection->found_peer_down() && node->trouble.empty()) {
    node->trouble = reply.text;
    loop_.spawn(revive(node));
    wants_survey_.set();
    report_health();
  }
  co_return reply;
}

/// Hosted services fail over by pointing the name at another server, which only a new connection finds.
void Router::on_demoted(Node& node) {
  wants_survey_.set();
  const io::Time now = io::Clock::now();
  if (now < node.reconnected + least_patience) return;
  node.reconnected = now;
  for (const auto& [lane, connection] : node.connections) connection->close("it has become a replica");
}

/// Tries the node until it answers or is forgotten. The connection that gets the answer then carries the
/// calls.
io::Task<> Router::revive(std::weak_ptr<Node> down) {
  const RedisCommand ping("PING");
  for (auto pause = first_pause;; pause = std::min(pause * 2, longest_pause)) {
    co_await io::sleep(pause);
    const NodePtr node = down.lock();
    if (!node) co_return;
    const auto connection = connection_to(*node, usual_lane);
    const Reply reply = co_await connection->call(ping, patient_deadline());
    if (reply.failed() && !reply.is_error("NOPERM")) {
      node->trouble = reply.text;
      continue;
    }
    node->trouble.clear();
    wants_survey_.set();
    report_health();
    co_return;
  }
}

io::Time Router::patient_deadline() const {
  return io::Clock::now() + std::max(deployment_->timeout, least_patience);
}

void Router::report_health() {
  const bool located = master_ || !owners_.empty();
  if (!located && surveys_ == 0) return;
  std::string_view trouble = located ? std::string_view() : survey_failure_;
  for (const NodePtr& node : nodes_)
    if (node->is_master && !node->trouble.empty()) trouble = node->trouble;
  if (trouble.empty()) deployment_->reached = true;
  if (troubled_ != trouble.empty()) return;
  troubled_ = !troubled_;
  if (troubled_ && deployment_->troubled_loops++ == 0) spdlog::warn("Redis is unavailable: {}", trouble);
  if (!troubled_ && --deployment_->troubled_loops == 0) spdlog::info("Redis is available again");
}

}  // namespace rowstash::redis
