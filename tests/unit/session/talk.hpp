// Drives a session as a connection does, with a server that is a few rules and no socket.
#pragma once

#include "session/access.hpp"
#include "session/debts.hpp"
#include "session/deferral.hpp"

namespace rowstash::session {

/// The schema `shop` has the InnoDB tables `items` and `orders`, and the MyISAM table `notes`.
class Talk {
 public:
  explicit Talk(sql::Flavor flavor = sql::Flavor::mariadb);

  /// Gives what became of a query, as words between spaces:
  ///
  ///   probe, ask      the proxy read the settings, or asked about a temporary table or a hidden transaction
  ///   hit             it was answered from the cache, which is taken to hold everything
  ///   begin, restore  the server first had the transaction begun, or the diagnostics put back
  ///   a reason's code it went to the server for that reason, or `sent` if it is not a cacheable read
  ///   commits:TABLES  writes to those tables, or to `all`, were published
  ///
  /// A statement that ends in the comment `/* fails */` gets an error, and `/* no rows */` an empty result.
  std::string say(const std::string& sql);
  /// The same for any command.
  std::string send(const std::string& payload);

  /// The key that a read would have now, or nothing.
  std::string key_of(const std::string& sql);

  /// What the probe finds, by a name in its SQL.
  std::map<std::string, std::string> variables;
  bool probe_fails = false;
  bool tables_are_temporary = false;
  policy::Policy policy;
  /// What the server got for the last command, in order.
  std::vector<std::string> sent;
  std::string key;            ///< Of the last command, if it had one.
  Local local = Local::none;  ///< Of the last command, before it ran.
  cache::Ledger ledger{std::chrono::seconds(1), 16};
  Session session;

 private:
  std::string pay(Need need);
  std::string answer_questions();
  wire::Outcome run_on_server(const sql::Analysis& analysis, std::string_view text);

  sql::Flavor flavor_;
  Shapes shapes_;
  std::uint16_t status_ = wire::status::autocommit;
  std::uint32_t statements_ = 0;
};

}  // namespace rowstash::session
