#include "proxy/admin/clients.hpp"

#include <fmt/format.h>

#include "advice/statement_text.hpp"
#include "policy/rules.hpp"
#include "proxy/conversation.hpp"

namespace rowstash::proxy::admin {
namespace {

constexpr std::size_t longest_client_statement = 500;

std::string to_the_millisecond(std::chrono::duration<double> time) {
  return fmt::format("{:.3f}", time.count());
}

std::string state_of(const ClientReport& client) {
  if (!client.is_running) return client.in_transaction ? "idle in transaction" : "idle";
  if (client.waits.present != session::Wait::none)
    return fmt::format("waiting: {}", session::wait_names[static_cast<std::size_t>(client.waits.present)]);
  return client.is_at_server ? "waiting: server" : "running";
}

}  // namespace

io::Task<shortcut::Report> clients_report(Services& services) {
  std::vector<ClientReport> all;
  for (Worker* worker : services.workers) {
    const std::function<std::vector<ClientReport>()> copy = [worker] {
      std::vector<ClientReport> clients;
      clients.reserve(worker->conversations.size());
      for (const Conversation* each : worker->conversations)
        clients.push_back(each->report(cache::Clock::now()));
      return clients;
    };
    std::vector<ClientReport> clients = co_await io::ask_loop(worker->loop, copy);
    std::ranges::move(clients, std::back_inserter(all));
  }
  std::ranges::sort(all, std::greater(), [](const ClientReport& client) {
    return std::tuple(client.is_running, client.in_transaction, client.time);
  });
  shortcut::Report report{
      {"id", "address", "account", "server_connection", "state", "tie", "seconds", "statement", "shape"}};
  for (const ClientReport& client : all)
    report.rows.push_back({fmt::to_string(client.id), client.address, client.account,
                           client.server_connection != 0 ? fmt::to_string(client.server_connection) : "",
                           state_of(client),
                           std::string(session::tie_names[static_cast<std::size_t>(client.tie)]),
                           to_the_millisecond(client.time),
                           client.shape ? advice::shortened(*client.shape, longest_client_statement) : "",
                           client.shape ? policy::format_shape_id(client.shape->id) : ""});
  co_return report;
}

std::string slow_line(const ClientReport& client, cache::Clock::duration at_server) {
  std::string parts = "server " + to_the_millisecond(at_server);
  cache::Clock::duration other = client.time - at_server;
  for (std::size_t i = 1; i < session::wait_names.size(); ++i) {
    if (client.waits.times[i] < std::chrono::milliseconds(1)) continue;
    parts += fmt::format(", {} {}", session::wait_names[i], to_the_millisecond(client.waits.times[i]));
    other -= client.waits.times[i];
  }
  const std::string what = client.shape
                               ? fmt::format("shape {}: {:?}", policy::format_shape_id(client.shape->id),
                                             advice::shortened(*client.shape, longest_client_statement))
                               : "a command that is no statement, or is too long to read";
  return fmt::format("slow: {} s ({}, other {}) for client {} at {} as {:?}, {}",
                     to_the_millisecond(client.time), parts,
                     to_the_millisecond(std::max(other, cache::Clock::duration())), client.id, client.address,
                     client.account, what);
}

}  // namespace rowstash::proxy::admin
