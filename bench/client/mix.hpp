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
  bool check(const Sending& /*request*/, const RawReply& /*reply*/, Clock::duration /*latency*/) override {
    return true;
  }

 private:
  /// The statements of one more step.
  std::deque<std::string> draw();

  Endpoint server_;
  std::map<std::string, std::discrete_distribution<int>> keys_;
  std::vector<std::vector<std::string>> steps_;
  std::discrete_distribution<std::size_t> choose_step_;
  std::vector<std::deque<std::string>> pending_;  ///< For each connection.
  std::int64_t count_ = 0;
  std::mt19937_64 random_{1};
};

}  // namespace rowstash::bench
