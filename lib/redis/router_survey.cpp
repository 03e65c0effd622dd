// A survey asks where the masters are: of the sentinels, or of any node of what may be a cluster.
#include <fmt/core.h>

#include <algorithm>

#include "redis/router.hpp"
#include "redis/topology.hpp"

namespace rowstash::redis {
namespace {

constexpr policy::Duration least_survey_gap{50};
/// A master that Sentinel has replaced goes on answering for a while, so only asking reveals a failover.
constexpr policy::Duration short_survey_gap{200};
/// A cluster's nodes redirect, so this only bounds how long a forgotten node is kept.
constexpr policy::Duration long_survey_gap{5000};

}  // namespace

io::Task<> Router::keep_surveying(std::shared_ptr<Router> router) {
  const bool has_sentinels = !router->deployment_->url.sentinel_master.empty();
  for (;;) {
    router->wants_survey_.reset();
    if (has_sentinels)
      co_await router->ask_sentinels();
    else if (!router->master_)
      co_await router->ask_for_slots();
    ++router->surveys_;
    router->forget_unused_nodes();
    router->report_health();
    if (!router->surveyed_) co_await router->release_early_calls();

    co_await io::sleep(least_survey_gap);
    const auto gap = has_sentinels || router->troubled_ ? short_survey_gap : long_survey_gap;
    co_await router->wants_survey_.wait(io::Clock::now() + gap);
  }
}

// New calls queue behind those that were woken until these have run, which keeps all of them in order.
io::Task<> Router::release_early_calls() {
  while (!early_calls_.empty()) {
    for (const auto& turn : std::exchange(early_calls_, {})) turn->set();
    co_await io::yield();
  }
  surveyed_ = true;
}

io::Task<> Router::ask_sentinels() {
  const policy::RedisUrl& url = deployment_->url;
  RedisCommand question("SENTINEL");
  question.add("GET-MASTER-ADDR-BY-NAME").add(url.sentinel_master);
  for (std::size_t i = 0; i < url.addresses.size(); ++i) {
    const Reply reply = co_await send(nodes_[i], usual_lane, question, patient_deadline());
    if (const auto address = parse_master(reply)) co_return set_master(node_at(*address));
    survey_failure_ = reply.failed()
                          ? reply.text
                          : fmt::format("the sentinels know no master named '{}'", url.sentinel_master);
  }
}

io::Task<> Router::ask_for_slots() {
  RedisCommand question("CLUSTER");
  question.add("SLOTS");
  // Asking each in turn keeps one that is cut off from the rest from having the last word.
  std::vector<NodePtr> nodes = nodes_;
  if (!nodes.empty())
    std::rotate(nodes.begin(), nodes.begin() + static_cast<std::ptrdiff_t>(surveys_ % nodes.size()),
                nodes.end());
  for (const NodePtr& node : nodes) {
    const Reply reply = co_await send(node, usual_lane, question, patient_deadline());
    // Should this be a cluster after all, its first redirection will show it.
    if (owners_.empty() && (reply.is_error("ERR") || reply.is_error("NOPERM")))
      co_return set_master(nodes_.front());
    const auto ranges = parse_slots(reply, node->address.host);
    if (ranges.empty()) {
      survey_failure_ = reply.failed() ? reply.text : "the cluster has no slots assigned";
      continue;
    }
    for (const SlotRange& range : ranges) {
      const NodePtr owner = node_at(range.master);
      for (std::size_t slot = range.first; slot <= range.last; ++slot) set_owner(slot, owner);
    }
    survey_failure_.clear();
    co_return;
  }
}

void Router::set_master(const NodePtr& master) {
  if (master_ && master_ != master)
    for (const auto& [lane, connection] : master_->connections)
      connection->close("it is no longer the master");
  master_ = master;
}

void Router::set_owner(std::size_t slot, const NodePtr& owner) {
  if (owners_.empty()) owners_.assign(slot_count, std::exchange(master_, nullptr));
  if (owners_[slot] != owner) owners_[slot] = owner;
}

void Router::forget_unused_nodes() {
  for (const NodePtr& node : nodes_) node->is_master = node == master_;
  for (const NodePtr& owner : owners_)
    if (owner) owner->is_master = true;
  const auto is_used = [](const NodePtr& node) {
    return node->is_master ||
           (node->trouble.empty() &&
            std::ranges::any_of(node->connections, [](const auto& lane) { return !lane.second->is_idle(); }));
  };
  const auto found = nodes_.begin() + static_cast<std::ptrdiff_t>(deployment_->url.addresses.size());
  const auto unused = std::stable_partition(found, nodes_.end(), is_used);
  for (auto node = unused; node != nodes_.end(); ++node)
    for (const auto& [lane, connection] : (*node)->connections) connection->close("it is no longer a master");
  nodes_.erase(unused, nodes_.end());
}

}  // namespace rowstash::redis
