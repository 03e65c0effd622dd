// The workloads that scenarios share. Each checks every read.
#pragma once

#include <random>

#include "client/load.hpp"

namespace rowstash::bench {

/// The table `items (id, version, name)`, whose ids count from 0 and whose rows are about 120 bytes.
inline constexpr std::size_t item_count = 20'000;
void create_items(LoadConnection& server);
/// The read of one item. `id` is a number or a placeholder.
std::string item_query(std::string_view id);
/// The commands that read the first `count` items, one each.
std::vector<std::string> item_reads(std::size_t count);

/// Reads, at random, of data that nobody changes. Each must give the bytes of the server's own rows.
class FixedReads : public Workload {
 public:
  /// With a `skew`, the command of rank N is chosen in proportion to 1 / N^skew. It sets the warm-up itself.
  FixedReads(const Endpoint& server, std::vector<std::string> commands, Traffic shape = {}, double skew = 0);

  void next(Sending& request) override;
  bool check(const Sending& request, const RawReply& reply, Clock::duration latency) override;

 private:
  std::vector<std::string> commands_, expected_;
  std::vector<std::uint32_t> order_;  ///< Drawn beforehand, which keeps the client lean.
  std::size_t place_ = 0;
};

/// Reads and writes of single items. A write raises the row's version, and a read is stale if it gives a
/// lower one than a write that was acknowledged before the read was sent.
class ItemTraffic : public Workload {
 public:
  struct Mix {
    double writes = 0;          ///< Their share of the statements.
    bool never_repeat = false;  ///< Each read has a constant of its own.
    std::size_t keys = 5000;
    std::size_t connections = 32;
  };

  ItemTraffic(const Endpoint& server, Mix mix);

  bool restarts_targets() const override { return mix_.writes > 0; }
  void next(Sending& request) override;
  bool check(const Sending& request, const RawReply& reply, Clock::duration latency) override;

 private:
  Mix mix_;
  std::vector<std::string> reads_;
  std::vector<std::uint64_t> acknowledged_;
  std::uint64_t counter_ = 0;
  std::mt19937_64 random_{1};
};

}  // namespace rowstash::bench
