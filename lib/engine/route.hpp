// Which way an understood command takes, once no shortcut has answered it.
#pragma once

#include <variant>

#include "engine/read.hpp"

namespace rowstash::engine {

struct ToCache {
  Read read;
  bool is_own_key = false;  ///< Its key can be made without reading the statement.
};
/// SELECT FOUND_ROWS() after a hit. The cache holds the form of its reply, for any count.
struct ToFoundRows {
  Read form;
  std::uint64_t count = 0;
};
/// The proxy knows the reply.
struct ToClient {
  wire::ResultSet reply;
};
struct ToServer {
  std::string_view why;  ///< A reason's or a refusal's code. Empty unless it is a read.
};
using Route = std::variant<ToServer, ToCache, ToFoundRows, ToClient>;

/// Whether the request lists warnings that owed commands would replace. Paying those saves the list, and
/// route() can then answer from it.
bool must_level_first(const session::Session& session);
Route route(session::Session& session, const policy::Policy& policy);

/// A reply to SELECT FOUND_ROWS(), with another count in it.
wire::ResultSet with_count(const wire::ResultSet& form, std::uint64_t count);

}  // namespace rowstash::engine
