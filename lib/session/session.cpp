#include "session/session.hpp"

#include "sql/text.hpp"

namespace rowstash::session {
namespace {

/// MySQL's flags say nothing of autocommit at a login.
SettingsPtr guess_settings(const Login& login, std::string schema, std::uint16_t status) {
  std::vector<std::string_view> values = Values().split();
  if (login.server.flavor == sql::Flavor::mariadb)
    values[*carried_index("autocommit")] = (status & wire::status::autocommit) != 0 ? "1" : "0";
  return std::make_shared<const Settings>(Settings{.schema = std::move(schema),
                                                   .values = Values(values),
                                                   .dialect = sql::Dialect::of(login.server, "", "utf8mb4")});
}

ClientState new_client(const Login& login, SettingsPtr settings, std::uint16_t status, Privileges privileges,
                       cache::Time now) {
  return {.settings = std::move(settings),
          .status = static_cast<std::uint16_t>(status & wire::status::of_connection),
          .diagnostics = OwedDiagnostics(login.server),
          .defaults_from = now,
          .assigned = VariableSet().set(*carried_index("autocommit")),
          .privileges = std::move(privileges)};
}

}  // namespace

std::optional<std::string> if_ascii(std::string_view name) {
  return sql::is_ascii(name) ? std::optional(std::string(name)) : std::nullopt;
}

Session::Session(Login settled, Privileges privileges, cache::Time now)
    : login(std::move(settled)),
      client(new_client(login, guess_settings(login, login.schema, login.status), login.status,
                        std::move(privileges), now)) {
  client.schema = if_ascii(login.schema);
  if (login.is_pooled) {
    client.basis = Basis::defaults;
    client.diagnostics.on_rows(0, true);
    client.diagnostics.on_ok(true);
  } else {
    server = ServerState::at_login(login.status, login.server.flavor, login.began.time);
  }
}

Session new_session_like(const Session& session, cache::Time now) {
  const ClientState& client = session.client;
  Session other(session.login, client.privileges, now);
  other.client.settings = client.settings;
  other.client.start = client.start;
  other.client.was_reset = client.was_reset;
  other.client.status =
      client.status & ~(wire::status::in_transaction | wire::status::in_read_only_transaction);
  adopt(other, client.settings);
  return other;
}

void adopt(Session& session, SettingsPtr settings) {
  ClientState& client = session.client;
  const Settings& old = *client.settings;
  if (settings->account != old.account || settings->roles != old.roles)
    client.privileges.set_account(settings->account, settings->roles,
                                  session.login.server.flavor == sql::Flavor::mysql);
  if (settings->has_init_connect && !old.server && !client.was_reset) client.holdings.temporary.doubt_all();
  client.schema = settings->schema;
  client.settings = std::move(settings);
  client.log_bin_in_doubt = false;
  if (client.basis != Basis::trusted) client.basis = Basis::known;
}

void confirm_settings(ServerState& server, SettingsPtr settings) {
  server.transaction.on_settings(*settings);
  if (server.is_untouched) server.start = settings;
  server.settings = std::move(settings);
}

void reset_client(Session& session, std::uint16_t status, cache::Time now) {
  ClientState& old = session.client;
  ClientState fresh = new_client(session.login, old.settings, status, std::move(old.privileges), now);
  fresh.privileges.on_reread(Privileges::Occasion::reset, session.request.arrival.time, now);
  fresh.basis = old.basis;
  fresh.schema = std::move(old.schema);
  fresh.was_reset = true;
  fresh.start = std::move(old.start);
  fresh.trusted_until = old.trusted_until;
  fresh.assigned = old.assigned;
  fresh.log_bin_in_doubt = false;
  if (old.holdings.outlasts_reset) fresh.holdings.tie_until_closed();
  fresh.barrier = old.barrier;
  fresh.own_writes = old.own_writes;
  // A reset leaves FOUND_ROWS() alone.
  old.diagnostics.take_over_counts();
  if (const auto count = old.diagnostics.found_rows()) fresh.diagnostics.keep_found_rows(*count);
  // Later statements still get new ids.
  fresh.prepared = std::move(old.prepared);
  fresh.prepared.close_all();
  old = std::move(fresh);
  session.request.prepared = nullptr;
  session.probe_pause = 0;
}

void reset_server(ServerState& server, std::uint16_t status, sql::Flavor flavor, cache::Time sent) {
  const bool has_trackers = server.has_trackers, is_tainted = server.is_tainted;
  server = ServerState::at_login(status, flavor, sent);
  server.has_trackers = has_trackers;
  server.is_tainted = is_tainted;
  server.was_reset = true;
}

void on_server_reset(Session& session, std::uint16_t status, cache::Time now) {
  reset_client(session, status, now);
  ClientState& client = session.client;
  client.settings = guess_settings(session.login, client.schema.value_or(""), status);
  client.basis = Basis::changed;
  client.trusted_until = cache::Time::max();
  reset_server(session.server, status, session.login.server.flavor, session.server.used);
}

}  // namespace rowstash::session
