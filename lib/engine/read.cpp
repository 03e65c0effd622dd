#include "engine/read.hpp"

#include "cache/tags.hpp"
#include "policy/rules.hpp"

namespace rowstash::engine {

policy::Policy choose_policy(const session::Session& session, const policy::Config& config) {
  const session::Request& request = session.request;
  const session::Settings* settings = session.settings();
  if (settings == nullptr || !session.request.may_be_cached()) {
    policy::Policy plain = config.cache.defaults;
    plain.max_stale = {};
    return plain;
  }
  return policy::choose(config, request.scan, request.shape->analysis, settings->account, request.schema);
}

std::optional<Read> plan_read(const session::Session& session, std::string_view text, const sql::Scan& scan,
                              std::span<const wire::Parameter> parameters, session::ShapePtr shape,
                              const policy::Policy& policy) {
  Read read{.shape = std::move(shape), .policy = policy};
  if (session.request.types_changed() || !session::make_key(session, text, parameters, read.key))
    return std::nullopt;
  if (const auto& footprint = read.shape->analysis.footprint)
    read.tags = cache::read_tags({*footprint, scan, parameters, session.settings()->conventions});
  return read;
}

cache::Review::Statement statement_of(const session::Session& session, const Read& read) {
  const session::Request& request = session.request;
  const session::Settings& settings = *session.client.settings;
  const bool is_own = read.text.empty();
  return {read.shape->analysis.footprint.get(),
          is_own ? &request.scan : nullptr,
          read.text,
          settings.dialect,
          is_own ? request.parameters : read.parameters,
          settings.conventions};
}

std::string key_less_bound(const session::Session& session, const Read& read) {
  const session::Request& request = session.request;
  const auto& footprint = read.shape->analysis.footprint;
  if (!footprint || !footprint->moving_bound || !read.text.empty()) return {};
  const auto before = std::span(request.scan.tokens).first(footprint->moving_bound->token);
  const sql::Token& bound = request.scan.tokens.at(before.size());
  std::string text(request.key_text()), key;
  std::vector<wire::Parameter> parameters = request.parameters;
  const std::size_t place = request.scan.parameters_before(before.size());
  if (bound.kind != sql::Token::Kind::parameter)
    text.replace(static_cast<std::size_t>(bound.text.data() - request.key_text().data()), bound.text.size(),
                 "''");
  else if (place < parameters.size())
    parameters[place].bytes = {};
  // Every other key starts with a digest.
  return session::make_key(session, text, parameters, key) ? "moving bound " + key : std::string();
}

}  // namespace rowstash::engine
