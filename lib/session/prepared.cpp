#include "session/prepared.hpp"

#include "cache/entry.hpp"

namespace rowstash::session {
namespace {

/// Holds, for each parameter, the last type other than NULL; and before that a digest of the types that
/// those replaced.
void note_types(std::string& history, std::span<const wire::Parameter> parameters) {
  const std::size_t count = parameters.size();
  if (history.empty()) history.assign(count, static_cast<char>(wire::Type::null));
  std::string latest = history.substr(history.size() - count);
  bool replaced = false;
  for (std::size_t i = 0; i < count; ++i) {
    if (parameters[i].is_null) continue;
    const auto type = static_cast<char>(parameters[i].type);
    replaced = replaced || (latest[i] != type && latest[i] != static_cast<char>(wire::Type::null));
    latest[i] = type;
  }
  history =
      (replaced ? cache::digest(history, policy::Hash::sha256) : history.substr(0, history.size() - count)) +
      latest;
}

}  // namespace

std::uint32_t PreparedStatements::next_id() const {
  std::uint32_t id = newest_ + 1;
  while (id == 0 || id == last_id || statements_.contains(id)) ++id;
  return id;
}

Prepared& PreparedStatements::add(Prepared statement) {
  statement.id = last_ = newest_ = next_id();
  return statements_[last_] = std::move(statement);
}

Prepared* PreparedStatements::find(std::uint32_t id) {
  const auto found = statements_.find(id == last_id ? last_ : id);
  return found == statements_.end() ? nullptr : &found->second;
}

void PreparedStatements::follow_settings(const Settings& before, const SettingsPtr& after) {
  for (auto& [id, statement] : statements_) {
    if (statement.is_current(before)) statement.settings = after;
    if (read_text_alike(statement.typed_under.get(), &before)) statement.typed_under = after;
  }
}

bool PreparedStatements::bind(Prepared& statement, const wire::Execute& execute,
                              wire::Capabilities capabilities, std::vector<wire::Parameter>& parameters) {
  ++statement.executes;
  if (!execute.types.empty()) statement.types = execute.types;
  // A parameter that came as long data has no value here, so the others cannot be found.
  if (statement.has_long_data || !wire::parse_parameters(execute, statement.types, capabilities, parameters))
    return false;
  parameters.resize(statement.parameter_count);
  if (!statement.source || statement.source->dialect.server.flavor != sql::Flavor::mysql) return true;
  note_types(statement.type_history, parameters);
  auto& typed = statement.typed_executes;
  if (parameters.empty() || (!typed.empty() && typed.back().type_history == statement.type_history))
    return true;
  statement.types_untold = statement.types_untold || typed.size() == TypedExecute::most ||
                           execute.values.size() > TypedExecute::max_size || execute.opens_cursor();
  if (!statement.types_untold)
    typed.push_back({statement.type_history, wire::encode_execute(execute, 0, statement.types)});
  return true;
}

}  // namespace rowstash::session
