// A cached result and its id.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "cache/stamp.hpp"
#include "policy/config.hpp"
#include "wire/result_set.hpp"

namespace rowstash::sql {
struct Value;
}

namespace rowstash::cache {

/// What a read leaves on its connection for later statements to ask about.
struct Diagnostics {
  std::uint64_t rows_not_sent = 0;                  ///< What FOUND_ROWS() counts beyond the result's rows.
  std::shared_ptr<const wire::ResultSet> warnings;  ///< The reply to SHOW WARNINGS. Null if there are none.
};

/// A query by which the second look has learnt more about an entry than its result shows.
struct Probed {
  std::string sql;
  std::shared_ptr<const wire::ResultSet> answer;  ///< Null if there was none that could be used.
  Time ended;
};

/// A position that only grows, and that any thread may raise.
class CheckedPosition {
 public:
  CheckedPosition() = default;
  CheckedPosition(const CheckedPosition& other) noexcept : position_(other.get()) {}
  CheckedPosition& operator=(const CheckedPosition& other) noexcept {
    position_ = other.get();
    return *this;
  }

  Position get() const { return position_.load(); }
  void raise(Position position) {
    Position seen = get();
    while (seen < position && !position_.compare_exchange_weak(seen, position)) {
    }
  }

 private:
  std::atomic<Position> position_ = 0;
};

/// Immutable once it is shared, but for `checked`.
struct Entry {
  std::string key;  ///< All that the result depends on, other than data.
  wire::ResultSet result;
  Stamp stamp;
  std::vector<Tag> tags;  ///< Not stored in Redis: each reader derives them from the statement.
  Time created;           ///< When its read was sent.
  Time expires;
  Time arrived;                       ///< When this proxy got it, from the server or from Redis.
  std::chrono::microseconds cost{0};  ///< How long the server took.
  Diagnostics diagnostics;

  // These are not stored in Redis.
  /// If set, the key leaves out the statement's moving bound, and this was its value.
  std::shared_ptr<const sql::Value> bound;
  /// Every change after the stamp and up to here was found harmless.
  mutable CheckedPosition checked;
  std::vector<Probed> probes;
  bool is_foreign = false;  ///< It came from Redis, so `created` rests on another proxy's clock.

  /// Proxies' clocks are taken to agree within a second.
  bool surely_read_after(Time time) const {
    return created - std::chrono::seconds(is_foreign ? 1 : 0) > time;
  }
  /// The result is that of every state of the data from the stamp up to this.
  Stamp checked_stamp() const { return {stamp.life, std::max(stamp.position, checked.get())}; }
};

using EntryPtr = std::shared_ptr<const Entry>;

/// How long after `now` no time zone begins a new day. All are whole quarters of an hour from UTC.
Clock::duration until_a_day_may_begin(std::chrono::system_clock::time_point now);

/// The raw digest of some bytes.
std::string digest(std::string_view bytes, policy::Hash hash);
/// The result-set id of a key, in hex.
std::string result_id(std::string_view key, policy::Hash hash);

}  // namespace rowstash::cache
