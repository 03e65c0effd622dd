// The part of Session that moves a pooled client from one server connection to the next.
#include <charconv>

#include "session/session.hpp"
#include "sql/text.hpp"

namespace rowstash::session {
namespace {

constexpr std::string_view list_warnings = "SHOW WARNINGS";

std::uint64_t number_in_cell(std::string_view cell) {
  std::string digits(cell);
  std::erase(digits, '\0');
  std::uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

}  // namespace

void Session::share(cache::Time now) {
  // Each connection is probed as it is borrowed, so nothing is taken on trust.
  client_.owes_probe = false;
  client_.probe_by = cache::Time::max();
  client_.sharing.emplace().defaults_from = now;
  if (start_.schema && !start_.schema->empty()) client_.steps.add(schema_step(*start_.schema));
  client_.diagnostics.on_rows(0, true);
  client_.diagnostics.on_ok(true);
}

SettingsPath Session::settings_path() const {
  SettingsPath path{client_.sharing->after_reset};
  path.steps.reserve(client_.steps.all().size());
  for (const auto& [serial, step] : client_.steps.all()) path.steps.push_back(step);
  return path;
}

// The server cannot be given such a statement without going through all of the client's steps again.
bool Session::has_earlier_statements() {
  Sharing& sharing = *client_.sharing;
  if (sharing.statements_level_at == client_.steps.latest()) return false;
  const bool has = std::ranges::any_of(client_.prepared.all(), [this](const auto& entry) {
    return !is_current(entry.second, client_.settings);
  });
  if (!has && client_.settings_known) sharing.statements_level_at = client_.steps.latest();
  return has;
}

Session::Wish Session::wish() {
  Wish wish{.path = settings_path()};
  if (request_.prepared != nullptr && request_.prepared->source)
    wish.statement = request_.prepared->source->text;
  wish.is_urgent =
      request_.shape->analysis.kind == sql::Kind::kill || request_.command == wire::Command::process_kill;
  if (wish.path.steps.empty() || has_earlier_statements()) return wish;
  const SettingStep& first = *wish.path.steps.front();
  if (wire::command_of(first.command) == wire::Command::init_db && !first.reads_state)
    wish.schema = first.command.substr(1);
  return wish;
}

bool Session::can_take(const LeftState& left, const SettingsPath& path, cache::Clock::duration max_lag,
                       cache::Time now) {
  // Not every default is probed, and this bounds how long a session keeps one that has been changed.
  constexpr std::chrono::minutes longest_session(10);
  if (now - left.defaults_from > longest_session) return false;
  if (!client_.settings_known && left.defaults_from < client_.sharing->defaults_from - max_lag / 2)
    return false;
  if (has_earlier_statements()) return left.path.steps.empty() && !left.path.after_reset;
  if (left.path.shared_with(path)) return true;
  // A reset undoes all but the schema.
  const auto has_schema = [](const SettingsPath& one) {
    return std::ranges::any_of(one.steps, [](const SettingStepPtr& step) { return step->changes_schema(); });
  };
  return path.after_reset && (has_schema(path) || !has_schema(left.path));
}

void Session::take(LeftState left, const SettingsPath& path, cache::Time now) {
  Sharing& sharing = *client_.sharing;
  server_.arrears.clear();
  const bool in_full = has_earlier_statements();
  const std::optional<std::size_t> shared = left.path.shared_with(path);
  if (!shared) {
    server_.arrears.push_back(
        {Owed::Kind::reset, std::string(1, static_cast<char>(wire::Command::reset_connection))});
    left = {.defaults_from = now,
            .has_warnings = left.has_warnings,
            .may_have_init_connect = left.may_have_init_connect};
  }
  for (std::size_t i = shared.value_or(0); i < path.steps.size() && !in_full; ++i)
    server_.arrears.push_back(owed_step(*path.steps[i]));
  server_.step = in_full ? 0 : client_.steps.latest();
  server_.shelf = std::move(left.shelf);
  server_.to_close = std::move(left.to_close);
  server_.has_warnings = left.has_warnings;
  server_.used = now;
  sharing.roles = client_.settings.roles;
  sharing.insert_id.on_borrowed(left.insert_id);

  const std::uint64_t hash = path.hash();
  const bool was_probed = client_.settings_known && std::ranges::any_of(left.probed, [&](const auto& one) {
                            return one.first == hash && one.second == client_.settings.state;
                          });
  client_.owes_reset = false;
  client_.owes_probe = !was_probed;
  sharing.arrival = was_probed ? Sharing::Arrival::done : Sharing::Arrival::probing;
  sharing.held = std::move(left);
}

void Session::take_privileges(cache::Time asked, cache::Time answered, bool are_outdated, cache::Time now) {
  if (!are_outdated && client_.privileges.are_latest()) return;
  client_.privileges.on_login(asked, answered);
  // The connection's earlier clients may have had it read some of them again.
  if (!client_.privileges.are_latest()) client_.privileges.on_reread(Privileges::Occasion::unknown, now, now);
  ++surprises_;
}

// Where the two differ, a global variable or the server has changed in between, and the later one is right.
Session::Payment Session::on_arrival_probe(const wire::OwnReply& reply) {
  Sharing& sharing = *client_.sharing;
  const Settings believed = client_.settings;
  std::optional<Settings> found =
      reply.result ? probe().parse(*reply.result, start_.capabilities) : std::nullopt;
  sharing.arrival = Sharing::Arrival::done;
  client_.owes_probe = false;
  if (!found) {
    client_.settings_known = false;
    ++surprises_;
    on_settings(nullptr);
    return Payment::as_told;
  }
  sharing.held->may_have_init_connect = found->has_init_connect;
  const bool autocommit_differs = !found->has_init_connect && ((reply.outcome.status.value_or(0) ^ status()) &
                                                               wire::status::autocommit) != 0;
  const bool differs = client_.settings_known && found->state != believed.state;
  if ((differs || autocommit_differs) && sharing.held->defaults_from < sharing.defaults_from) {
    sharing.arrival = Sharing::Arrival::too_old;
    return Payment::as_told;
  }
  if (autocommit_differs) return Payment::refused;
  if (client_.is_as_it_began) start_.began.time = sharing.held->defaults_from;
  if (differs) {
    ++surprises_;
    request_.blind = request_.blind || found->dialect != believed.dialect;
    sharing.defaults_from = sharing.held->defaults_from;
  }
  client_.prepared.follow_settings(believed.digest, found->digest);
  sharing.roles = found->roles;
  adopt(std::move(*found));
  note_probed();
  return Payment::as_told;
}

void Session::share_after_reset(std::optional<Sharing> before, cache::Time now) {
  if (!before) return;
  client_.sharing = Sharing{.after_reset = true, .defaults_from = now, .roles = std::move(before->roles)};
  if (!before->held) return;
  client_.sharing->held =
      LeftState{.defaults_from = now, .may_have_init_connect = before->held->may_have_init_connect};
}

void Session::note_probed() {
  constexpr std::size_t most_paths = 32;
  auto& probed = client_.sharing->held->probed;
  if (probed.size() >= most_paths) probed.erase(probed.begin());
  probed.emplace_back(settings_path().hash(), client_.settings.state);
}

void Session::note_for_sharing(const sql::Analysis& statement, const wire::Outcome& outcome) {
  Sharing& sharing = *client_.sharing;
  sharing.insert_id.after(statement, outcome);
  const bool streams =
      request_.command == wire::Command::binlog_dump || request_.command == wire::Command::binlog_dump_gtid;
  if (statement.runs_unseen() || streams) sharing.lasting = Tie::opaque;
  if (sharing.lasting == Tie::none && statement.uses(sql::sets_variables)) sharing.lasting = Tie::variables;
  if (sharing.lasting == Tie::none &&
      (statement.uses(sql::opens_handle) || statement.kind == sql::Kind::prepare))
    sharing.lasting = Tie::statements;
  if (statement.has(sql::hides_tables) || !statement.temporary_created.empty()) sharing.made_temporary = true;
  if (request_.command == wire::Command::prepare && outcome.error == 0 &&
      !(client_.settings_known && source_of(request_.text)))
    sharing.statements_level_at.reset();
}

// GRANT, CREATE DATABASE and stored code that sets its local variables may change settings, and rarely do.
bool Session::doubts_settings(const sql::Analysis& statement, bool were_known) {
  const auto is_system_variable = [this](const std::string& name) {
    return name == "*" || start_.facts->has_variable(name);
  };
  if (!client_.sharing || std::ranges::any_of(statement.set_variables, is_system_variable)) return false;
  if (were_known) client_.sharing->doubted_state = client_.settings.state;
  return !client_.sharing->doubted_state.empty();
}

Tie Session::tie() {
  const Sharing& sharing = *client_.sharing;
  if (sharing.lasting != Tie::none) return sharing.lasting;
  if (server_.locks.any()) return Tie::locks;
  if (sharing.made_temporary && !server_.temporary.none()) return Tie::temporary_tables;
  const Settings& settings = client_.settings;
  // With sql_auto_is_null, IS NULL finds the row that the same connection last inserted.
  if (!client_.steps.are_complete() || client_.has_hidden_settings || probe_pause_ != 0 ||
      settings.auto_is_null || settings.roles != sharing.roles)
    return Tie::settings;
  const auto is_in_use = [this](const auto& held) {
    const Prepared* statement = client_.prepared.find(held.first);
    return statement != nullptr && (statement->has_cursor || statement->has_long_data);
  };
  if (std::ranges::any_of(server_.statements, is_in_use) || has_earlier_statements()) return Tie::statements;
  const Transaction& transaction = client_.transaction;
  if (transaction.has_pending_setting() || (transaction.is_on_server() && transaction.is_open()))
    return Tie::transaction;
  const bool has_more = !transaction.is_plain() || sharing.insert_id.is_only_on_server() ||
                        client_.diagnostics.some_only_on_server(server_.has_warnings);
  return has_more ? Tie::diagnostics : Tie::none;
}

std::vector<std::string> Session::parting_queries() const {
  std::vector<std::string> queries;
  if (client_.diagnostics.warnings_only_on_server(server_.has_warnings))
    queries.push_back(own_query(list_warnings));
  // After an error, its reply also tells whether a transaction is open.
  if (client_.sharing->insert_id.is_only_on_server() || client_.diagnostics.found_rows_only_on_server() ||
      !client_.transaction.is_plain())
    queries.push_back(own_query("SELECT FOUND_ROWS(), " + std::string(InsertId::fetch) + " LIMIT 1"));
  return queries;
}

bool Session::on_parting_answer(std::string_view query, wire::OwnReply reply, cache::Moment sent) {
  if (!reply.result) return false;
  if (query.ends_with(list_warnings)) {
    client_.diagnostics.on_listed(std::move(*reply.result));
    return true;
  }
  const auto row = wire::first_frame(reply.result->rows);
  if (!row) return false;
  wire::Reader cells(row->payload);
  client_.diagnostics.take_over_counts();
  client_.diagnostics.on_probe(number_in_cell(cells.lenenc_string()));
  client_.sharing->insert_id.on_fetched(number_in_cell(cells.lenenc_string()));
  after_own_command(reply.outcome, sent);
  return true;
}

std::optional<std::string> Session::begin_leaving() {
  client_.diagnostics.take_over();
  return client_.settings_known ? std::nullopt : std::optional(own_query(probe().sql()));
}

LeftState Session::leave() {
  constexpr std::chrono::seconds longest_idle(60);
  Sharing& sharing = *client_.sharing;
  LeftState left = std::move(*sharing.held);
  for (auto& [id, held] : server_.statements) shelve(*client_.prepared.find(id), std::move(held), server_);
  left.path = settings_path();
  left.shelf = std::move(server_.shelf);
  left.to_close = std::move(server_.to_close);
  left.insert_id = sharing.insert_id.on_server();
  left.has_warnings = server_.has_warnings;
  left.expires = server_.used + std::min<cache::Clock::duration>(
                                    longest_idle, cache::Clock::duration(client_.settings.wait_timeout) / 2);
  lose_server();
  return left;
}

void Session::lose_server() {
  Sharing& sharing = *client_.sharing;
  sharing.held.reset();
  sharing.arrival = Sharing::Arrival::done;
  sharing.insert_id.on_lost();
  client_.diagnostics.take_over();
  server_.statements.clear();
  server_.shelf = {};
  server_.to_close.clear();
  server_.arrears.clear();
  server_.step = 0;
}

void Session::lose_transaction() {
  client_.transaction =
      Transaction(status() & ~(wire::status::in_transaction | wire::status::in_read_only_transaction));
  server_.unlogged = false;
}

}  // namespace rowstash::session
