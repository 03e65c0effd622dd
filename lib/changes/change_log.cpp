#include "changes/change_log.hpp"

#include <thread>

#include "changes/binlog/dump.hpp"
#include "changes/logs.hpp"

namespace rowstash::changes {

void await_at_start(const std::function<bool()>& condition, policy::Duration limit) {
  const auto deadline = io::Clock::now() + limit;
  while (!condition() && io::Clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

void await_catalog(const mysql::CatalogKeeper& catalog) {
  await_at_start(
      [&] {
        catalog.check_first_load();
        return catalog.current().catalog != nullptr;
      },
      std::chrono::seconds(60));
}

std::string binary_log_fault(mysql::Connection& connection) {
  auto fault = read_log_state(connection).fault;
  if (!fault.empty()) return fault;
  try {
    const auto end = read_log_end(connection);
    Dump(connection, {end}, end.position, false).next();
  } catch (const mysql::QueryError& error) {
    if (error.lost()) throw;
    return std::string("the server would not send its binary log (") + error.what() +
           "): grant the service account REPLICATION SLAVE ON *.*";
  }
  return "";
}

std::unique_ptr<ChangeLog> open_change_log(const policy::Config& config, cache::Ledger& ledger,
                                           mysql::CatalogKeeper& catalog, redis::Client* redis) {
  const LogServices services{config, ledger, catalog, redis};
  const auto fault = binary_log_fault(*catalog.server().connect(quick_timeouts));
  const auto connection = catalog.server().connect(quick_timeouts);
  std::unique_ptr<ChangeLog> log;
  if (fault.empty())
    log = open_binary_log(services, *connection);
  else if (redis)
    log = open_stream_log(services, read_server_run(*connection), fault);
  else
    log = open_in_process_log(services, read_server_run(*connection), fault);
  // The start of a life has the catalog loaded, but the stream has none while Redis is down.
  if (log->kind() == ChangeLog::Kind::stream) catalog.reload();
  await_catalog(catalog);
  return log;
}

}  // namespace rowstash::changes
