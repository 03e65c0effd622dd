#include "proxy/admin/hosts.hpp"

#include <fmt/format.h>

#include "proxy/admin/top.hpp"
#include "proxy/login.hpp"

namespace rowstash::proxy::admin {
namespace {

/// For its password, or as it is locked or has expired. A limit on connections passes, and is not among
/// these.
bool is_account_refused(const backend::LoginEnd& end) {
  constexpr std::array<std::uint16_t, 7> codes = {1045, 1698, 1862, 3118, 3955, 4150, 4151};
  return end.reached && !end.accepted() && std::ranges::count(codes, wire::parse_error(end.reply).code) != 0;
}

std::string message_of(const backend::LoginEnd& end) {
  return end.accepted() ? "" : valid_utf8(wire::parse_error(end.reply).message) + '\n';
}

// During a change of password, clients get in if the server takes either.
io::Task<std::string> refusal_of_pool(const backend::Pool& pool, wire::Login::Use tls,
                                      const backend::Destination& destination) {
  const std::shared_ptr<const backend::PoolSetup> setup = pool.setup();
  wire::AccountLogin login = backend::plain_login(setup->settings, tls);
  backend::LoginEnd end = co_await backend::try_login(login, destination);
  if (is_account_refused(end) && setup->previous_password) {
    const policy::PoolSettings earlier{pool.user(), setup->previous_password};
    wire::AccountLogin again = backend::plain_login(earlier, tls);
    end = co_await backend::try_login(again, destination);
  }
  co_return is_account_refused(end)
      ? fmt::format("the server refuses the pool of {:?}: {}", pool.user(), message_of(end))
      : "";
}

// Of several hosts a replica is followed only while none is writable, when turning clients away would help
// nobody.
void add_replication(const Services& services, Readiness& readiness) {
  const std::vector<hosts::HostReport> all = services.survey->reports();
  const auto host = std::ranges::find(all, hosts::HostReport::Role::followed, &hosts::HostReport::role);
  if (host == all.end() || host->replication == hosts::Replication::State::none) return;
  readiness.text +=
      fmt::format("the server is a replica, and its replication is {}{}\n", name_of(host->replication),
                  host->lag ? fmt::format(", {:.0f} s behind", host->lag->count()) : "");
  if (all.size() == 1 && host->is_read_only && host->replication == hosts::Replication::State::stopped)
    readiness.is_ready = false;
}

}  // namespace

std::vector<HostFigures> host_figures(const Services& services) {
  std::vector<HostFigures> all;
  for (hosts::HostReport& report : services.survey->reports()) all.push_back({std::move(report)});
  for (const engine::Replica& replica : services.engine.replicas.hosts) {
    all.at(replica.index).reads = replica.reads;
    all.at(replica.index).retries = replica.retries;
  }
  return all;
}

std::string_view role_of(const hosts::HostReport& host) {
  constexpr std::string_view names[] = {"down", "followed", "read_only", "writable"};
  return names[static_cast<std::size_t>(host.role)];
}

bool is_server_up(const Services& services) {
  const std::vector<hosts::HostReport> all = services.survey->reports();
  return !services.engine.contact.lost(cache::Clock::now()) &&
         std::ranges::count(all, hosts::HostReport::Role::followed, &hosts::HostReport::role) != 0;
}

shortcut::Report hosts_report(const Services& services) {
  shortcut::Report report{
      {"host", "role", "replication", "lag_seconds", "can_take_over", "answers_reads", "reads", "retries"}};
  const auto verdict = [](const std::string& fault) { return fault.empty() ? "yes" : "no: " + fault; };
  for (const HostFigures& host : host_figures(services))
    report.rows.push_back({host.address, std::string(role_of(host)), std::string(name_of(host.replication)),
                           host.lag ? fmt::format("{:.3f}", host.lag->count()) : "",
                           verdict(host.takeover_fault), verdict(host.read_fault), fmt::to_string(host.reads),
                           fmt::to_string(host.retries)});
  return report;
}

// Clients have accounts of their own, so a server that denies the service account is still of use to them.
io::Task<Readiness> find_readiness(Services& services) {
  wire::AccountLogin login = services.own_login();
  backend::Destination destination = services.destination();
  destination.login_timeout = std::chrono::seconds(1);
  const backend::LoginEnd end = co_await backend::try_login(login, destination);
  Readiness readiness{end.reached && !login.greeting_payload().empty(), message_of(end)};
  if (!readiness.is_ready) co_return readiness;
  const SetupPtr setup = services.setup();
  for (const policy::PoolSettings& settings : setup->config.pools) {
    const backend::PoolPtr pool = services.pools.find(settings.user);
    if (!pool) continue;
    const std::string refusal =
        co_await refusal_of_pool(*pool, login_options(setup->config.tls).server_tls, destination);
    readiness.is_ready = readiness.is_ready && refusal.empty();
    readiness.text += refusal;
  }
  add_replication(services, readiness);
  co_return readiness;
}

}  // namespace rowstash::proxy::admin
