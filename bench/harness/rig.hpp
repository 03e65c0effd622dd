// The server that a comparison's targets share.
#pragma once

#include "client/load_connection.hpp"
#include "support/database.hpp"

namespace rowstash::bench {

/// A throwaway MariaDB on the servers' core, with a binary log and the schema `bench`, which holds `items`.
class Rig {
 public:
  explicit Rig(test::DatabaseOptions options = {});

  const test::Database& database() const { return database_; }
  /// The account `app` in the schema `bench`: on the server, or at another port that leads to it.
  const Endpoint& server() const { return server_; }
  Endpoint through(std::uint16_t port) const;

  /// Runs a statement straight on the server.
  RawReply query(std::string_view sql) { return admin_.query(sql); }
  /// One of SHOW GLOBAL STATUS.
  std::int64_t status(std::string_view name);

 private:
  test::Database database_;
  Endpoint server_;
  LoadConnection admin_;
};

}  // namespace rowstash::bench
