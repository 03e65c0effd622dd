// What a client may take from the cache, under which key, and what a hit tells it.
#pragma once

#include "policy/policy.hpp"
#include "session/reasons.hpp"
#include "session/session.hpp"

namespace rowstash::session {

/// What a connection may do with the cache for one read.
struct CacheAccess {
  const Reason* no_hit = nullptr;  ///< Null if it may hit.
  bool may_pin = false;  ///< It may hit all the same, once the proxy has had the server take a snapshot.
  bool may_fill = false;
  bool may_wait = false;  ///< For another connection's read of the same result.
  /// The server reads from a snapshot that is no older than this, so a fill carries it.
  std::optional<cache::Moment> snapshot;
  /// If set, a hit must equal that snapshot, which was pinned by this time.
  std::optional<cache::Time> pinned;
  /// If set, a hit must show all that was committed by this time.
  std::optional<cache::Time> barrier;
  /// If set, its transaction last wrote or locked rows then. Nothing is filled until the log has been read
  /// past that, which is what shows that it wrote no table but those that the catalog knew of.
  std::optional<cache::Time> locked_at;
  /// A hit that is old must have been read after this time.
  cache::Time own_write{};
  /// The connection last wrote then. It may have been told so before the binary log was read that far.
  cache::Time last_write{};
};

/// The key of a result, for this connection and the request's protocol. False if there is none.
bool make_key(const Session& session, std::string_view text, std::span<const wire::Parameter> parameters,
              std::string& out);
/// The start of that key, which has all but the statement and its parameters.
bool make_context_key(const Session& session, std::string& out);
CacheAccess access(const Session& session, const Shape& shape, const policy::Policy& policy);
/// Whether the request is a transaction of its own, outside any lock, on the real tables. For a read, a
/// query that names the tables behind its views would find the real ones too.
bool stands_alone(const Session& session, const Shape& shape);
/// Whether a query of the proxy's own can spell the name in the connection's character set.
bool can_name(const Settings& settings, const sql::TableName& table);

/// Gives the status flags for the reply.
std::uint16_t on_hit(Session& session, const Shape& shape, const wire::ResultSet& result,
                     const cache::Diagnostics& diagnostics);
/// The proxy has answered a write that the server never got. `insert_id` is one that it has generated.
void on_accepted(Session& session, std::uint64_t affected_rows, std::optional<std::uint64_t> insert_id);

}  // namespace rowstash::session
