// How one read is cached. It is all that the core's headers need of the configuration.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string_view>

namespace rowstash::policy {

using Duration = std::chrono::milliseconds;

enum class Layout : std::uint8_t { string, hash, packed };
enum class Hash : std::uint8_t { sha256, md5 };

/// As the file spells it.
std::string_view name_of(Layout layout);

/// How one read is cached.
struct Policy {
  Duration ttl{60'000};     ///< Zero: not at all.
  bool ttl_is_set = false;  ///< By the configuration. If not, it depends on the change log.
  Layout layout = Layout::string;
  bool relaxed = false;  ///< REPEATABLE READ is treated as READ COMMITTED.
  bool paging = false;
  bool hold_rows = false;  ///< Its row sets are loaded at its first miss, unearned.
  bool replicas = false;   ///< A pooled client's miss may go to a read-only host.
  bool strict = false;     ///< A hit shows all that was acknowledged anywhere before the read arrived.
  Duration max_stale{0};   ///< A result younger than this is served whatever others have written.
  Duration if_down{0};     ///< For this long after the server is lost, what was fresh then is served.
  std::size_t rule = 0;    ///< The rule that matched, counted from 1; 0 for none.
  /// The statement's own hint, which set the TTL. One that cannot be read, or contradicts itself, turns
  /// caching off.
  enum class Hint : std::uint8_t { none, skip, ttl, unreadable } hint = Hint::none;

  /// Sets max_stale, over an inherited strict or ttl that contradicts it.
  void allow_stale(Duration age) {
    max_stale = age;
    strict = strict && age.count() == 0;
    ttl = std::max(ttl, age);
  }
};

struct Config;
using ConfigPtr = std::shared_ptr<const Config>;

}  // namespace rowstash::policy
