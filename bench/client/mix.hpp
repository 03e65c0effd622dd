// An app's reads and writes, from a file such as those in bench/mixes. docs/benchmarks.md has the format.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <random>

#include "client/load.hpp"

namespace rowstash::bench {

class AppMix : public Workload {
 public:
  /// Makes the file's tables in the server's schema. Throws if a line is not understood.
  AppMix(Endpoint server, const std::filesystem::path& file);

  bool restarts_targets() const override { return true; }
  /// No reply can be checked while others write, so after the turn it compares some with the server's.
  TurnTotals run(const Turn& turn) override;
  void next(Sending& request) override;
  bool check(const Sending& request, const RawReply& reply, Clock::duration latency) override;

 private:
  struct Step {
    std::deque<std::string> statements;  ///< That are still to be sent.
    bool awaits_lists = true;

    /// The first read's rows give {list1} to {list3} in the rest.
    void on_read(const RawReply& reply);
  };

  Step draw();

  Endpoint server_;
  std::map<std::string, std::discrete_distribution<int>> keys_;
  std::vector<std::vector<std::string>> steps_;
  std::discrete_distribution<std::size_t> choose_step_;
  std::vector<Step> pending_;  ///< For each connection.
  std::int64_t count_ = 0;
  std::mt19937_64 random_{1};
};

}  // namespace rowstash::bench
