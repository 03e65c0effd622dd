// Slows down the guessing of a pooled account's password, which the server does not see.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "cache/stamp.hpp"

namespace rowstash::engine {

/// For one account. After a few failures in a row, an address's attempts take turns, whether they are right
/// or wrong: otherwise a quick answer would tell the two apart, and many connections would guess at once.
class LoginDelays {
 public:
  static constexpr std::size_t max_addresses = 4096;
  static constexpr unsigned free_failures = 3;
  static constexpr std::chrono::milliseconds first_gap{50}, longest_gap{1000}, longest_delay{5000};
  static constexpr std::chrono::minutes remembered{10};

  /// When the attempt may be answered. Nothing if too many are ahead of it; then it must be refused in the
  /// same way whether or not it is right.
  std::optional<cache::Time> attempt(const std::string& address, bool is_right, cache::Time now);
  std::size_t addresses() const { return records_.size(); }

 private:
  struct Record {
    unsigned failures = 0;  ///< In a row.
    cache::Time last_turn;
  };

  void make_room();

  std::unordered_map<std::string, Record> records_;
};

}  // namespace rowstash::engine
