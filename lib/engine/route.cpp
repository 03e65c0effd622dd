#include "engine/route.hpp"

namespace rowstash::engine {
namespace {

Route route_found_rows(const session::Session& session, policy::Policy policy) {
  const session::Request& request = session.request;
  const std::optional<std::uint64_t> count = session.client.diagnostics.found_rows();
  // Its form depends on no data, so it is kept even where nothing else is.
  policy.ttl = std::chrono::hours(1);
  policy.if_down = std::chrono::years(2);
  if (count && session::access(session, *request.shape, policy).no_hit == nullptr) {
    if (auto form = plan_request(session, policy)) return ToFoundRows{std::move(*form), *count};
  }
  return ToServer{request.shape->analysis.refusal.code};
}

}  // namespace

bool must_level_first(const session::Session& session) {
  return session.client.diagnostics.warnings_only_on_server(session.server.has_warnings) &&
         session.request.starts_with("show", "warnings errors");
}

Route route(session::Session& session, const policy::Policy& policy) {
  const session::Request& request = session.request;
  const sql::Analysis& analysis = request.shape->analysis;
  if (!request.runs()) return ToServer{};
  if (is_cacheable(analysis, policy)) {
    if (auto read = plan_request(session, policy))
      return ToCache{std::move(*read), request.key_text() == sql::without_outer_comments(request.text).text};
    return ToServer{
        (session.settings() != nullptr ? session::reason::prepared : session::reason::no_settings).code};
  }
  if (analysis.kind == sql::Kind::found_rows) return route_found_rows(session, policy);
  if (analysis.has(sql::asks_diagnostics) && session.server.transaction.knows_status()) {
    if (auto reply = session.client.diagnostics.show_warnings(request)) return ToClient{std::move(*reply)};
  }
  return ToServer{analysis.kind == sql::Kind::select ? analysis.refusal.code : ""};
}

wire::ResultSet with_count(const wire::ResultSet& form, std::uint64_t count) {
  const auto row = wire::first_frame(form.rows);
  const std::vector<wire::ResultColumn> columns = form.columns();
  std::vector<wire::Cell> cells;
  if (!row || !wire::decode_row(row->payload, columns, form.binary, cells) || cells.size() != 1) return form;
  std::string cell;
  if (form.binary) {
    wire::put_fixed(cell, count, cells[0].value_or("").size());
  } else {
    // A wide character set puts zero bytes before each digit.
    const std::size_t padding = cells[0].value_or("0").find_first_not_of('\0');
    for (const char digit : std::to_string(count)) cell.append(padding, '\0').push_back(digit);
  }
  cells[0] = cell;
  wire::ResultSet reply = form.without_rows();
  reply.add_row(wire::encode_row(cells, columns, form.binary));
  return reply;
}

}  // namespace rowstash::engine
