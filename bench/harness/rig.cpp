#include "harness/rig.hpp"

#include <fmt/core.h>

#include "client/workloads.hpp"
#include "harness/machine.hpp"

namespace rowstash::bench {
namespace {

test::Database start_database(test::DatabaseOptions options) {
  options.flags.insert(options.flags.begin(),
                       {"--max-connections=11000", "--innodb-buffer-pool-size=512M",
                        "--innodb-log-file-size=96M", "--query-cache-type=OFF", "--query-cache-size=0"});
  const OnCore pinned(Core::servers);
  return test::Database(std::move(options));
}

Endpoint create_schema(const test::Database& database) {
  database.fresh_schema("bench");
  return {.port = database.port(), .user = "app", .password = test::account_password, .schema = "bench"};
}

}  // namespace

Rig::Rig(test::DatabaseOptions options)
    : database_(start_database(std::move(options))), server_(create_schema(database_)), admin_(server_) {
  create_items(admin_);
}

Endpoint Rig::through(std::uint16_t port) const {
  Endpoint endpoint = server_;
  endpoint.port = port;
  return endpoint;
}

std::int64_t Rig::status(std::string_view name) {
  return std::stoll(query(fmt::format("SHOW GLOBAL STATUS LIKE '{}'", name)).table().at(0).at(1));
}

}  // namespace rowstash::bench
