#include "proxy/services.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

namespace rowstash::proxy {
namespace {

io::TlsContext::Check server_check(const policy::Tls& tls) {
  using Check = io::TlsContext::Check;
  if (tls.server_check_host) return Check::authority_and_host;
  return tls.server_ca.empty() ? Check::nothing : Check::authority;
}

SetupPtr make_setup(policy::Config config) {
  auto setup = std::make_shared<const Setup>(std::move(config));
  spdlog::set_level(spdlog::level::from_str(setup->config.log_level));
  return setup;
}

}  // namespace

Setup::Setup(policy::Config loaded)
    : config(std::move(loaded)),
      client_tls(io::TlsContext::for_accepting(config.tls.certificate, config.tls.key)),
      server_tls(io::TlsContext::for_connecting(server_check(config.tls), config.tls.server_ca)) {}

Services::Services(std::function<policy::Config()> load)
    : load_(std::move(load)),
      setup_(make_setup(load_())),
      ledger(setup_->config.cache.max_lag, cache::Ledger::default_slots, setup_->config.cache.history),
      memory(setup_->config.cache.memory),
      catalog(setup_->config.mysql, setup_->config.tls),
      pools({.ledger = ledger,
             .address = [this] { return catalog.server().address(); },
             .moves = [this] { return catalog.server().moves(); },
             .catalog_version = [this] { return catalog.version(); }}),
      engine{ledger, memory, [this] { return catalog.version(); }, setup_->config.redis.has_value(),
             engine::ReplyBudget(
                 std::max(setup_->config.cache.memory / 2, setup_->config.cache.max_result * 4))} {
  const policy::Config& config = setup_->config;
  engine.rerouted_since = [this](std::uint64_t version) { return catalog.rerouted_since(version); };
  pools.configure(config, setup_->server_tls);
  if (config.redis) {
    redis = std::make_unique<redis::Client>(*config.redis, config.tls, config.redis_timeout);
    store = std::make_unique<store::Store>(*redis, config.cache.hash);
  }
  log = changes::open_change_log(config, ledger, catalog, redis.get());
  engine.log_is_the_servers = log->kind() == changes::ChangeLog::Kind::binary_log;
  spdlog::info("{}", log->describe());
  shortcuts = make_shortcuts(*this);
}

Services::~Services() = default;

SetupPtr Services::setup() const {
  const std::lock_guard lock(setup_mutex_);
  return setup_;
}

Services::Reloaded Services::reload() {
  const std::lock_guard one_at_a_time(reload_mutex_);
  try {
    policy::Config config = load_();
    const auto fixed = policy::keep_fixed_settings(setup()->config, config);
    SetupPtr made = make_setup(std::move(config));
    pools.configure(made->config, made->server_tls);
    {
      const std::lock_guard lock(setup_mutex_);
      setup_.swap(made);
    }
    ++setup_version_;
    std::string message = "reloaded the configuration";
    if (!fixed.empty()) message += fmt::format(", but these need a restart: {}", fmt::join(fixed, ", "));
    spdlog::log(fixed.empty() ? spdlog::level::info : spdlog::level::warn, "{}", message);
    return {true, message};
  } catch (const std::exception& error) {
    const std::string message = fmt::format("kept the old configuration: {}", error.what());
    spdlog::error("{}", message);
    return {false, message};
  }
}

}  // namespace rowstash::proxy
