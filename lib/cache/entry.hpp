// A cached result and its id.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "cache/stamp.hpp"
#include "policy/policy.hpp"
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

/// An atomic that is copied with its entry.
template <typename T>
struct CopiedAtomic : std::atomic<T> {
  CopiedAtomic() = default;
  CopiedAtomic(const CopiedAtomic& other) noexcept : std::atomic<T>(other.load()) {}
  CopiedAtomic& operator=(const CopiedAtomic& other) noexcept {
    this->store(other.load());
    return *this;
  }
};

/// The server's estimates of the rows in the tables whose full-text scores a result has.
struct RowEstimates {
  std::string text;                 ///< Its answers, which were the same before and after the read.
  mutable CopiedAtomic<Time> seen;  ///< They were still so after this time.
};

/// What has come of an entry so far, which any thread may note. It decides only what work is worth doing.
class EntryUse {
 public:
  /// Only the first two are counted, so a hot entry's cache line is just read.
  std::uint8_t hits() const { return hits_.load(std::memory_order_relaxed); }
  void note_hit() {
    if (const std::uint8_t seen = hits(); seen < 2) hits_.store(seen + 1, std::memory_order_relaxed);
  }
  /// Whether its fill in Redis has been put off.
  bool lacks_redis() const { return lacks_redis_.load(std::memory_order_relaxed); }
  /// Gives what held before.
  bool set_lacks_redis(bool lacks) { return lacks_redis_.exchange(lacks); }

 private:
  CopiedAtomic<std::uint8_t> hits_;
  CopiedAtomic<bool> lacks_redis_;
};

/// Immutable once it is shared, but for its atomics and `use`.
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
  /// Every change after the stamp and up to here was found harmless. Any thread may raise it.
  mutable CopiedAtomic<Position> checked;
  /// The same, but that some may not be harmless to undo.
  mutable CopiedAtomic<Position> checked_forward;
  std::vector<Probed> probes;
  std::shared_ptr<const RowEstimates> estimates;  ///< Null if it has no scores, or they are not known.
  bool is_foreign = false;  ///< It came from Redis, so `created` rests on another proxy's clock.
  mutable EntryUse use;

  /// Proxies' clocks are taken to agree within a second.
  bool surely_read_after(Time time) const {
    return created - std::chrono::seconds(is_foreign ? 1 : 0) > time;
  }
  /// The result is that of every state of the data from the stamp up to this.
  Stamp checked_stamp() const { return {stamp.life, std::max(stamp.position, checked.load())}; }
  /// The result is that of every state from its read up to this.
  Stamp forward_stamp() const {
    return {stamp.life, std::max(checked_stamp().position, checked_forward.load())};
  }
};

using EntryPtr = std::shared_ptr<const Entry>;

/// An entry for rows that were taken from another's. It is as old, as far checked, and of the same origin and
/// cost.
std::shared_ptr<Entry> derive(const Entry& source, std::string key, std::vector<Tag> tags,
                              wire::ResultSet result);
/// Gives an entry from Redis what is not stored there.
void adopt(Entry& stored, std::vector<Tag> tags, Time now);

/// How long after `now` no time zone begins a new day. All are whole quarters of an hour from UTC.
Clock::duration until_a_day_may_begin(std::chrono::system_clock::time_point now);

/// The raw digest of some bytes.
std::string digest(std::string_view bytes, policy::Hash hash);
/// The result-set id of a key, in hex.
std::string result_id(std::string_view key, policy::Hash hash);

}  // namespace rowstash::cache
