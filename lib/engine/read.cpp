#include "engine/read.hpp"

#include "cache/tags.hpp"
#include "policy/rules.hpp"
#include "sql/list_order.hpp"

namespace rowstash::engine {
namespace {

/// The part of the read's text that stands where `part` does in the scan's.
std::string_view same_part(const Read& read, const sql::Scan& scan, std::string_view part) {
  return std::string_view(read.text).substr(static_cast<std::size_t>(part.data() - scan.text.data()),
                                            part.size());
}

std::string key_less_bound(const session::Session& session, const Read& read) {
  const session::Request& request = session.request;
  const auto& footprint = read.shape->analysis.footprint;
  if (!footprint || !footprint->moving_bound) return {};
  const auto before = std::span(request.scan.tokens).first(footprint->moving_bound->token);
  const sql::Token& bound = request.scan.tokens.at(before.size());
  std::string text(same_part(read, request.scan, request.key_text())), key;
  std::vector<wire::Parameter> parameters = read.parameters;
  const std::size_t place = request.scan.parameters_before(before.size());
  if (bound.kind != sql::Token::Kind::parameter)
    text.replace(static_cast<std::size_t>(bound.text.data() - request.key_text().data()), bound.text.size(),
                 "''");
  else if (place < parameters.size())
    parameters[place].bytes = {};
  // Every other key starts with a digest.
  return session::make_key(session, text, parameters, key) ? "moving bound " + key : std::string();
}

void keep_parameters(std::span<const wire::Parameter> parameters, Read& read) {
  if (parameters.empty()) return;
  std::string bytes;
  for (const wire::Parameter& parameter : parameters) bytes += parameter.bytes;
  read.parameter_bytes = std::make_shared<const std::string>(std::move(bytes));
  read.parameters.assign(parameters.begin(), parameters.end());
  wire::Reader kept(*read.parameter_bytes);
  for (wire::Parameter& parameter : read.parameters) parameter.bytes = kept.bytes(parameter.bytes.size());
}

std::optional<Read> plan(const session::Session& session, std::string_view key_text, const sql::Scan& scan,
                         std::span<const wire::Parameter> parameters, session::ShapePtr shape,
                         const policy::Policy& policy) {
  const session::Request& request = session.request;
  const cache::Basis basis{request.arrival.privilege_epoch, shape->catalog_version};
  Read read{.binary = request.binary(),
            .basis = basis,
            .shape = std::move(shape),
            .settings = session.client.settings,
            .policy = policy};
  if (request.types_changed()) return std::nullopt;
  read.text = scan.text;
  keep_parameters(parameters, read);
  const auto& footprint = read.shape->analysis.footprint;
  const bool is_reordered =
      footprint && sql::sort_lists(footprint->free_lists, scan, read.settings->longest_plain_list, read.text,
                                   read.parameters);
  if (!session::make_key(session, same_part(read, scan, key_text), read.parameters, read.key))
    return std::nullopt;
  if (is_reordered) session::make_key(session, key_text, parameters, read.key_as_sent);
  if (footprint) read.tags = cache::read_tags({*footprint, scan, parameters, read.settings->conventions});
  return read;
}

}  // namespace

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

// The server would end a read that waits too long, so most of that time is left for it to do so.
cache::Clock::duration patience_for_other_read(const policy::Config& config,
                                               const session::Settings& settings) {
  return std::min<std::chrono::microseconds>(config.cache.max_wait, settings.read_timeout / 10);
}

cache::KeyHash hash_of(const session::Request& request) {
  cache::KeyHash hash = cache::hash_key(request.scan.trimmed);
  for (const wire::Parameter& parameter : request.parameters)
    hash = hash * 31 + cache::hash_key(parameter.bytes);
  return hash;
}

std::optional<Read> plan_request(const session::Session& session, const policy::Policy& policy) {
  const session::Request& request = session.request;
  auto read = plan(session, request.key_text(), request.scan, request.parameters, request.shape, policy);
  if (read) read->key_less_bound = key_less_bound(session, *read);
  return read;
}

std::optional<Read> plan_substitute(const session::Session& session, const sql::Scan& scan,
                                    std::span<const wire::Parameter> parameters, session::ShapePtr shape,
                                    const policy::Policy& policy) {
  return plan(session, scan.text, scan, parameters, std::move(shape), policy);
}

}  // namespace rowstash::engine
