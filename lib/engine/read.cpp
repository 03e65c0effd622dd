#include "engine/read.hpp"

#include "cache/tags.hpp"
#include "policy/rules.hpp"

namespace rowstash::engine {

policy::Policy choose_policy(const session::Session& session, const policy::Config& config) {
  const session::Request& request = session.request();
  const session::Settings* settings = session.settings();
  if (settings == nullptr || request.shape->analysis.refusal) return config.cache.defaults;
  return policy::choose(config, request.scan, request.shape->analysis, settings->account, request.schema);
}

std::optional<Read> plan_read(const session::Session& session, std::string_view text, const sql::Scan& scan,
                              std::span<const wire::Parameter> parameters, session::ShapePtr shape,
                              const policy::Policy& policy) {
  Read read{.shape = std::move(shape), .policy = policy};
  if (!session.key(text, parameters, read.key)) return std::nullopt;
  const session::Prepared* prepared = session.request().prepared;
  if (prepared != nullptr && prepared->types_changed()) parameters = {};
  read.tags = cache::read_tags(read.shape->analysis, scan, parameters);
  return read;
}

}  // namespace rowstash::engine
