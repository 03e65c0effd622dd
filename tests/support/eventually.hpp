// Waiting for a condition, in place of a fixed sleep.
#pragma once

#include <chrono>
#include <functional>

namespace rowstash::test {

/// How long anything may take on a busy machine under a sanitizer.
inline constexpr std::chrono::seconds patience{60};

/// Asks at growing intervals until `condition` holds. False if it still did not after `limit`.
[[nodiscard]] bool eventually(const std::function<bool()>& condition,
                              std::chrono::milliseconds limit = patience);

}  // namespace rowstash::test
