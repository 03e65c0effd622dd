// What is sent to a target during one turn.
#pragma once

#include <functional>

#include "client/load_connection.hpp"

namespace rowstash::bench {

struct Turn {
  Endpoint endpoint;
  Seconds length{};
  bool cold = false;  ///< The target has just started.
  /// The load calls these around the part that counts, while it has no statement in flight.
  std::function<void()> begin = [] {}, end = [] {};
  bool has_cache = false;
};

struct TurnTotals {
  std::uint64_t statements = 0, reads = 0;
  std::optional<std::uint64_t> stale;  ///< Reads that were old or wrong, if the load can tell.
  Seconds elapsed{};
  std::vector<float> latencies;  ///< In microseconds.
};

class Load {
 public:
  virtual ~Load() = default;
  virtual TurnTotals run(const Turn& turn) = 0;
  /// Whether each turn has its target to itself. It should where the load writes, since a proxy that is
  /// left running follows the binary log at the other targets' expense.
  virtual bool restarts_targets() const { return false; }
};

struct Sending {
  std::size_t connection = 0;
  std::optional<std::uint64_t> warming;  ///< Its place in the warm-up of a cold target.

  /// Set by Workload::next().
  std::string_view command;  ///< Must last until next() returns again; `text` is there to hold it.
  std::string text;
  bool is_read = true;
  std::uint64_t key = 0, version = 0;  ///< For the workload to remember until check().
};

/// A load from the benchmark's own client: one epoll loop, with one statement in flight on each connection.
class Workload : public Load {
 public:
  struct Traffic {
    std::size_t connections = 32;
    std::size_t statements_per_connection = 0;  ///< After so many it connects again. Zero: never.
    std::uint64_t warm_up = 0;                  ///< Statements that fill a cold target.
    std::string prepared;                       ///< What each connection prepares first, if anything.
    bool prepares_each = false;                 ///< It closes that after each execute, and prepares it again.
    bool tls = false;
    std::chrono::microseconds pause{0};  ///< Before each statement. It holds up all connections.
  };

  explicit Workload(Traffic shape) : shape_(std::move(shape)) {}
  const Traffic& shape() const { return shape_; }
  TurnTotals run(const Turn& turn) override;

  virtual void next(Sending& request) = 0;
  /// Sees every reply, the warm-up's too. Gives false for one that is stale or wrong.
  virtual bool check(const Sending& request, const RawReply& reply, Clock::duration latency) = 0;

 private:
  Traffic shape_;
};

/// The value at that share of the way through the sorted values. Zero if there are none.
double quantile(std::vector<float> values, double share);
float microseconds(Clock::duration duration);

}  // namespace rowstash::bench
