#include "session/access.hpp"

#include "sql/text.hpp"

namespace rowstash::session {
namespace {

/// For a client whose settings are known.
bool autocommits(const ClientState& client) {
  return !client.in_transaction() && client.settings->autocommit;
}

CacheAccess access_in(const Transaction& transaction, const ClientState& client, const sql::Analysis& read,
                      bool relaxed) {
  const Isolation isolation = client.settings->isolation;
  if (isolation == Isolation::other || transaction.has_pending_setting()) return {&reason::isolation};
  if (transaction.is_spoilt()) return {&reason::transaction};
  CacheAccess access{.may_fill = true, .may_wait = !transaction.is_held()};
  // The server would have to begin the transaction for this hit later, and that would end what it holds.
  if ((transaction.is_held() || !client.savepoints.empty()) && !transaction.is_open())
    access.no_hit = &reason::no_snapshot;
  if (access.no_hit != nullptr || autocommits(client)) return access;

  const bool repeatable = isolation == Isolation::repeatable_read;
  if (repeatable && transaction.is_open()) access.snapshot = transaction.began();
  if (repeatable && !relaxed) {
    access.pinned = transaction.pinned();
    if (!access.pinned) access.no_hit = &reason::no_snapshot;
    access.may_pin = !access.pinned && read.transactional && !read.named.empty();
  } else if (!client.in_transaction() && !read.transactional) {
    access.no_hit = &reason::no_snapshot;  // Only the server knows whether this read starts a transaction.
  }
  return access;
}

// A trigger that the catalog lacked may have written any table. Only a binary log shows in time that there
// was none.
bool is_of_other_tables(const Shape& read, const Transaction& transaction, const Arrival& arrival) {
  const LockedTables& locked = transaction.locked();
  return arrival.follows_binary_log && locked.spare(read.analysis, transaction.written()) &&
         (read.catalog_version == locked.catalog_version() ||
          !(*arrival.rerouted_since)(locked.catalog_version()));
}

}  // namespace

bool make_context_key(const Session& session, std::string& out) {
  const ClientState& client = session.client;
  const Settings& settings = *client.settings;
  const Prepared* statement = session.request.prepared;
  if (!client.knows_settings() || !session.request.has_key) return false;
  if (statement != nullptr && statement->settings != client.settings &&
      (!statement->settings || statement->settings->digest != settings.digest))
    return false;
  if (statement != nullptr && !statement->types.empty() &&
      !read_text_alike(statement->typed_under.get(), &settings))
    return false;
  out.assign(settings.digest);
  // The server sees another proxy come from another host. An origin is in the digest already.
  const sql::CatalogPtr& catalog = session.request.arrival.shapes->catalog();
  if (session.login.origin.empty() && (!catalog || catalog->grants_by_host(settings.user())))
    client.privileges.put_proxy(out);
  client.privileges.put_peer_group(out);
  wire::put_lenenc_string(out, settings.schema);
  out.push_back(statement != nullptr ? 'p' : 't');
  if (statement != nullptr) wire::put_lenenc_string(out, statement->source->schema);
  return true;
}

bool make_key(const Session& session, std::string_view text, std::span<const wire::Parameter> parameters,
              std::string& out) {
  if (!make_context_key(session, out)) return false;
  wire::put_lenenc_string(out, text);
  const Prepared* statement = session.request.prepared;
  if (statement == nullptr) return true;
  wire::put_lenenc_string(out, statement->type_history);
  for (const auto& parameter : parameters) {
    out.push_back(static_cast<char>(parameter.type));
    out.push_back(parameter.is_null ? 'n' : parameter.is_unsigned ? 'u' : 's');
    wire::put_lenenc_string(out, parameter.bytes);
  }
  return true;
}

CacheAccess access(const Session& session, const Shape& shape, const policy::Policy& policy) {
  const ClientState& client = session.client;
  const Settings& settings = *client.settings;
  const Holdings& holdings = client.holdings;
  const Arrival& arrival = session.request.arrival;
  const sql::Analysis& read = shape.analysis;
  if (!client.knows_settings() || client.has_hidden_settings) return {&reason::no_settings};
  if (session.is_elsewhere()) return {&reason::other_server};
  if (settings.reports_transaction) return {&reason::tracking};
  if (!session.server.transaction.knows_status()) return {&reason::transaction};
  if (read.kind == sql::Kind::found_rows) return {.may_fill = true};
  if (settings.auto_is_null && read.tests_for_null) return {&reason::auto_is_null};
  if (holdings.locks.tables()) return {&reason::locked};
  if (holdings.temporary.may_hide(read)) return {&reason::temporary};
  if (settings.waits_for_cluster && client.barrier < arrival.time) return {&reason::cluster};
  const bool may_be_old = policy.max_stale.count() > 0;
  // A server that is down can take no snapshot.
  const bool relaxed = policy.relaxed || may_be_old || arrival.contact_lost_within(policy.if_down);
  const Transaction& transaction = session.server.transaction;
  const LockedTables& locked = transaction.locked();
  if (locked.latest() && !is_of_other_tables(shape, transaction, arrival)) return {&reason::transaction};
  CacheAccess access = access_in(transaction, client, read, relaxed);
  access.locked_at = locked.latest();
  access.last_write = client.own_writes.last();
  if (may_be_old) access.own_write = client.own_writes.latest(read.tables);
  // The read that it would wait for may be waiting for its connection.
  if (session.login.is_pooled && session.server.exists) access.may_wait = false;
  const bool is_strict = holdings.locks.named() || policy.strict || arrival.strict;
  access.barrier = is_strict ? arrival.time : std::max(client.barrier, access.locked_at);
  // In a transaction that the server has, the snapshot is pinned by reading the first table.
  if (access.may_pin && transaction.is_held()) {
    access.may_pin = !settings.server_may_cache && can_name(settings, read.named.front()) &&
                     std::ranges::find(read.tables, read.named.front()) != read.tables.end();
  }
  return access;
}

bool stands_alone(const Session& session, const Shape& shape) {
  // A view reads the real table, but a probe names that table itself, and would read the temporary one.
  const auto is_hidden = [&](const sql::TableName& table) {
    return session.client.holdings.temporary.may_hide(table);
  };
  if (shape.analysis.footprint && std::ranges::any_of(shape.analysis.tables, is_hidden)) return false;
  return autocommits(session.client) && !session.client.holdings.locks.any() &&
         access(session, shape, {}).no_hit == nullptr;
}

bool can_name(const Settings& settings, const sql::TableName& table) {
  return (sql::is_ascii(table.schema) && sql::is_ascii(table.name)) ||
         settings.character_set_client.starts_with("utf8");
}

// With autocommit off, a hit begins a transaction.
std::uint16_t on_hit(Session& session, const Shape& shape, const wire::ResultSet& result,
                     const cache::Diagnostics& diagnostics) {
  ClientState& client = session.client;
  client.diagnostics.on_hit(shape, result, diagnostics);
  if (shape.analysis.named.empty() || client.in_transaction() || client.settings->autocommit)
    return client.status;
  if (!session.server.transaction.is_open()) client.begin.emplace();
  if (client.settings->read_only) client.status |= wire::status::in_read_only_transaction;
  return client.status |= wire::status::in_transaction;
}

void on_accepted(Session& session, std::uint64_t affected_rows, std::optional<std::uint64_t> insert_id) {
  ClientState& client = session.client;
  client.diagnostics.on_accepted(affected_rows);
  // It is not known here when a queued write reaches the server.
  client.own_writes.note(session.request.shape->analysis.writes, cache::Time::max());
  if (insert_id) client.insert_id = InsertId(*insert_id);
}

}  // namespace rowstash::session
