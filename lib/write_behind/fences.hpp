// Keeps queued writes away from rows while a statement or transaction on the server may change or lock them.
#pragma once

#include "write_behind/queue.hpp"

namespace rowstash::write_behind {

struct Claim {
  std::string table;  ///< Its id.
  std::string scope;  ///< As WritePlan has it. Empty for a statement that only reads.
};

/// This proxy's fences, by connection. Raising one drops the hashes behind it, and none is loaded until it is
/// lifted. One that is not renewed lapses, so a proxy that dies blocks nothing for long. Thread-safe.
class Fences {
 public:
  explicit Fences(Queue& queue) : queue_(queue) {}

  struct Passage {
    std::optional<wire::Error> error;  ///< Then no fence was added.
    QueuePosition position = 0;        ///< Of the last change that was waited for.
  };
  /// Fences the claims, then waits until all that was queued for their tables is applied.
  io::Task<Passage> pass(std::uint64_t connection, std::vector<Claim> claims, WaitLimit limit);
  /// Waits for all that is queued, for at most max_wait. Without a scope it raises no fence. With any_row it
  /// drops every hash, and nothing is queued until the holder's fence is lifted.
  io::Task<std::optional<wire::Error>> drain(std::uint64_t holder = UINT64_MAX, std::string_view scope = {});
  io::Task<> lift(std::uint64_t connection);
  /// Call it at least once a second.
  io::Task<> renew();

 private:
  static constexpr std::chrono::seconds lease{5};

  struct Fence {
    std::uint64_t connection;
    std::vector<Claim> claims;
    io::Time renewed;
  };

  static ScriptArguments describe(const std::string& token, const std::vector<Claim>& claims);
  bool holds(const std::string& token);
  io::Task<> release(std::string token);

  Queue& queue_;
  std::mutex mutex_;
  std::map<std::string, Fence> fences_;  ///< By token. A connection has at most one for each table.
};

}  // namespace rowstash::write_behind
