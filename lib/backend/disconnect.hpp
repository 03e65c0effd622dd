// The exception that ends a client's connection.
#pragma once

#include <cstdint>
#include <stdexcept>

namespace rowstash::backend {

/// Its message is the reason, for the log.
struct Disconnect : std::runtime_error {
  enum class Cause : std::uint8_t { ordinary, fault, lost_server };

  Disconnect(Cause why, const std::string& reason) : std::runtime_error(reason), cause(why) {}
  Cause cause;
};

}  // namespace rowstash::backend
