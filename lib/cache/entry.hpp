// A cached result and its id.
#pragma once

#include <memory>
#include <vector>

#include "cache/stamp.hpp"
#include "policy/config.hpp"
#include "wire/result_set.hpp"

namespace rowstash::cache {

/// What a read leaves on its connection for later statements to ask about.
struct Diagnostics {
  std::uint64_t rows_not_sent = 0;                  ///< What FOUND_ROWS() counts beyond the result's rows.
  std::shared_ptr<const wire::ResultSet> warnings;  ///< The reply to SHOW WARNINGS. Null if there are none.
};

/// Immutable once it is shared.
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
};

using EntryPtr = std::shared_ptr<const Entry>;

/// How long after `now` no time zone begins a new day. All are whole quarters of an hour from UTC.
Clock::duration until_a_day_may_begin(std::chrono::system_clock::time_point now);

/// The raw digest of some bytes.
std::string digest(std::string_view bytes, policy::Hash hash);
/// The result-set id of a key, in hex.
std::string result_id(std::string_view key, policy::Hash hash);

}  // namespace rowstash::cache
