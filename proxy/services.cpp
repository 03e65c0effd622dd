#include "proxy/services.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "paging/paging.hpp"
#include "policy/rules.hpp"
#include "proxy/login.hpp"
#include "ranking/ranking.hpp"
#include "row_loader/row_loader.hpp"
#include "write_behind/write_behind.hpp"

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

Services::Services(std::function<policy::Config()> load, std::size_t ledger_slots)
    : load_(std::move(load)),
      setup_(make_setup(load_())),
      ledger(setup_->config.cache.max_lag, ledger_slots, setup_->config.cache.history),
      memory(setup_->config.cache.memory),
      catalog(setup_->config.mysql, setup_->config.tls),
      engine{ledger, memory, [this] { return catalog.version(); }, setup_->config.redis.has_value(),
             engine::ReplyBudget(
                 std::max(setup_->config.cache.memory / 2, setup_->config.cache.max_result * 4))},
      pools({.ledger = ledger,
             .contact = engine.contact,
             .address = [this] { return catalog.server().address(); },
             .moves = [this] { return catalog.server().moves(); },
             .catalog_version = [this] { return catalog.version(); },
             .globals_changed = engine.globals_changed}) {
  const SetupPtr first = setup_;
  const policy::Config& config = first->config;
  engine.rerouted_since = [this](std::uint64_t version) { return catalog.rerouted_since(version); };
  pools.configure(config, setup_->server_tls);
  if (config.redis) {
    redis = std::make_unique<redis::Client>(*config.redis, config.tls, config.redis_timeout);
    store = std::make_unique<store::Store>(*redis, config.cache.hash);
  }
  log = changes::open_change_log(config, ledger, catalog, redis.get());
  engine.log_is_the_servers = log->kind() == changes::ChangeLog::Kind::binary_log;
  engine.logged = log->logged();
  if (engine.log_is_the_servers) {
    auto longer = std::make_shared<Setup>(*first);
    policy::lengthen_default_ttl(longer->config);
    setup_ = std::move(longer);
  }
  spdlog::info("{}", log->describe());
  if (log->rows() != nullptr && !config.mysql.other_addresses.empty()) {
    std::deque<engine::Replica>& hosts = engine.replicas.hosts;
    for (const policy::Address& address : config.mysql.addresses())
      replica_pools.add(hosts.emplace_back(hosts.size(), address), pools.server());
  }
  replica_pools.configure(config, first->server_tls);
  survey = hosts::open_survey(config.mysql, ledger, catalog, *log, engine.replicas);
  survey->want_replicas(config.has_replicas);
  if (log->rows() != nullptr && config.cache.row_memory != 0) {
    held_rows = std::make_unique<rows::HeldRows>(ledger, config.cache.row_memory);
    engine.held_rows = held_rows.get();
    row_loader_ = row_loader::open(*held_rows, ledger, catalog, *log, engine.replicas);
  }
  // No other may answer a read before the changes that were queued ahead of it are applied.
  shortcuts.push_back(write_behind::open(config, ledger, catalog, *log));
  // A ranking outlives the writes that would make a list stale, so it is asked before paging.
  shortcuts.push_back(ranking::open(config, {ledger, memory, catalog, *log, redis.get()}));
  shortcuts.push_back(paging::open(config, ledger, memory, store.get()));
  std::erase(shortcuts, nullptr);
  watch_contact(config);
}

Services::~Services() = default;

void Services::watch_contact(const policy::Config& config) {
  if (config.longest_if_down.count() == 0)
    contact_watch_.reset();
  else if (!contact_watch_)
    contact_watch_.emplace(catalog.server(), engine.contact);
}

SetupPtr Services::setup() const {
  const std::lock_guard lock(setup_mutex_);
  return setup_;
}

wire::AccountLogin Services::own_login() const {
  const SetupPtr now = setup();
  policy::Credentials credentials = now->config.mysql.credentials.get();
  return backend::plain_login({credentials.user, credentials.password},
                              login_options(now->config.tls).server_tls);
}

backend::Destination Services::destination() {
  const SetupPtr now = setup();
  return {catalog.server().address(), now->server_tls, now->config.login_timeout, now->config.proxy_protocol};
}

Services::Reloaded Services::reload() {
  const std::lock_guard one_at_a_time(reload_mutex_);
  try {
    const policy::Config loaded = load_();
    policy::Config config = loaded;
    const auto fixed = policy::keep_fixed_settings(setup()->config, config);
    if (engine.log_is_the_servers) policy::lengthen_default_ttl(config);
    SetupPtr made = make_setup(std::move(config));
    pools.configure(made->config, made->server_tls);
    replica_pools.configure(made->config, made->server_tls);
    survey->want_replicas(made->config.has_replicas);
    watch_contact(made->config);
    {
      const std::lock_guard lock(setup_mutex_);
      setup_.swap(made);
    }
    ++setup_version_;
    if (held_rows)
      for (const auto& each : held_rows->earnings.standings())
        if (policy::keeps_rows_out(loaded, each.table)) held_rows->store.drop(each.table);
    std::string message = "reloaded the configuration";
    if (const auto renewed = policy::renew_credentials(setup()->config, loaded); !renewed.empty()) {
      message += fmt::format(", with new credentials for {}", fmt::join(renewed, ", "));
      catalog.server().check_address();  // Its login shows at once if the server refuses them.
    }
    if (!fixed.empty()) message += fmt::format(", but these need a restart: {}", fmt::join(fixed, ", "));
    spdlog::log(fixed.empty() ? spdlog::level::info : spdlog::level::warn, "{}", message);
    last_reload_ok = true;
    return {true, message};
  } catch (const std::exception& error) {
    const std::string message = fmt::format("kept the old configuration: {}", error.what());
    spdlog::error("{}", message);
    ++reload_failures;
    last_reload_ok = false;
    return {false, message};
  }
}

}  // namespace rowstash::proxy
