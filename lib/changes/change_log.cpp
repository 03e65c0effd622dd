#include "changes/change_log.hpp"

#include <thread>

#include "changes/logs.hpp"

namespace rowstash::changes {

void await_at_start(const std::function<bool()>& condition, policy::Duration limit) {
  const auto deadline = io::Clock::now() + limit;
  while (!condition() && io::Clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

void await_catalog(const mysql::CatalogKeeper& catalog) {
  await_at_start([&] { return catalog.current().catalog != nullptr; }, std::chrono::seconds(60));
}

std::string binary_log_fault(const policy::Config& config) {
  mysql::Connection connection(config.mysql, config.tls, quick_timeouts);
  return read_log_state(connection).fault;
}

std::unique_ptr<ChangeLog> open_change_log(const policy::Config& config, cache::Ledger& ledger,
                                           mysql::CatalogKeeper& catalog, redis::Client* redis) {
  const Surroundings around{config, ledger, catalog, redis};
  const auto fault = binary_log_fault(config);
  mysql::Connection connection(config.mysql, config.tls, quick_timeouts);
  const auto run = read_server_run(connection);
  auto log = redis ? open_stream_log(around, run, fault) : open_in_process_log(around, run, fault);
  await_catalog(catalog);
  return log;
}

}  // namespace rowstash::changes
