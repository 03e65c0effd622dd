// How much of what has been read from the log is visible on the server. It does no I/O.
#pragma once

#include <array>
#include <optional>

#include "cache/stamp.hpp"

namespace rowstash::changes {

/// Its owner locks it.
class Visibility {
 public:
  /// How long a change is given that may become visible after the server's signal.
  static constexpr std::chrono::milliseconds grace{50};

  /// Nothing is known of the transactions before `from`.
  explicit Visibility(cache::Position from = 0)
      : last_start_(from - 1), named_(from), anonymous_(from), filler_(from), read_(from) {}

  void on_begin(cache::Position start, bool anonymous);
  void on_unordered(cache::Position position) { unordered_ = position; }
  void on_filler(cache::Position position) { filler_ = position; }
  void on_boundary(cache::Position position) { read_ = position; }

  /// What had been read before the server was asked.
  struct Question {
    cache::Position boundary = 0;
    cache::Position last_start = 0;
    std::uint64_t transactions = 0;
    bool named = false, anonymous = false;  ///< Which kinds of transaction are not known to be visible.
    bool after_filler = false;
  };
  Question ask(cache::Position boundary) const;
  /// The answer is the end of the last visible transaction. But a rotation or a checkpoint moves it past
  /// commits that are still under way, so after a filler it counts only if none waits for a replica: `calm`.
  void answer_position(const Question& question, cache::Position position, bool calm, cache::Time now);
  /// The answer is how many of the last transactions may not be visible.
  void answer_count(const Question& question, std::uint64_t committing, cache::Time now);

  cache::Position visible() const { return visible_; }

 private:
  void accept(cache::Position position, cache::Time now);

  struct Held {
    cache::Position position;
    cache::Time until;
  };

  std::array<cache::Position, 4096> starts_{};  ///< Of the last transactions, as a ring.
  std::uint64_t transactions_ = 0;
  cache::Position last_start_;
  /// A position inside the last transaction of each kind.
  cache::Position named_, anonymous_, unordered_ = 0;
  cache::Position filler_, read_, visible_ = 0;
  cache::Position unread_ = 0;  ///< An answer that is kept until the log has been read that far.
  std::optional<Held> held_;
};

}  // namespace rowstash::changes
