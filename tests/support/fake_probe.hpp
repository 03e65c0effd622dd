// A server's answer to the settings probe, for tests that have no server. Its users link rowstash_session.
#pragma once

#include <boost/algorithm/hex.hpp>
#include <map>

#include "session/probe.hpp"
#include "wire/reply_codec.hpp"

namespace rowstash::test {

inline constexpr wire::Capabilities fake_capabilities =
    wire::capability::protocol_41 | wire::capability::session_track;
/// The value of sql::identity_sql().
inline constexpr const char* fake_identity = "server";

/// Values by a part of the expression that reads them. Any other is "0".
using FakeVariables = std::map<std::string, std::string>;

inline FakeVariables usual_variables() {
  return {{"DATABASE()", "shop"},
          {"CURRENT_USER()", "app@%"},
          {"CURRENT_ROLE()", "NONE"},
          {"_isolation", "REPEATABLE-READ"},
          {"sql_log_bin", "1"},
          {"max_prepared_stmt_count", "16382"},
          {"autocommit", "1"},
          {"wait_timeout", "28800"},
          {"net_write_timeout", "60"},
          {"query_cache", "OFF"},
          {"session_track_tr", "OFF"},
          {"sql_mode", ""},
          {"character_set_client", "utf8mb4"},
          {"character_set_results", "utf8mb4"},
          {"sql_select_limit", "18446744073709551615"},
          {"completion_type", "NO_CHAIN"},
          {"lock_wait_timeout", "86400"}};
}

inline sql::ServerFactsPtr fake_facts() {
  sql::ServerFacts facts{.variables = {"wsrep_on", "sql_log_bin", "of_a_plugin"}};
  for (const session::CarriedVariable& variable : session::carried_variables())
    facts.variables.emplace(variable.name);
  return std::make_shared<const sql::ServerFacts>(std::move(facts));
}

inline wire::ResultSet one_row(const std::vector<std::string>& row) {
  const std::vector<std::string_view> names(row.size(), "c");
  return wire::text_result(names, {&row, 1}, fake_capabilities);
}

inline wire::ResultSet probe_answer(const FakeVariables& variables,
                                    const std::set<std::string>& unknown = {}) {
  static const sql::ServerFactsPtr facts = fake_facts();
  const session::Probe probe(*facts, {}, unknown);
  const auto values_of = [&](const std::vector<std::string>& items) {
    std::string values;
    for (const std::string& item : items) {
      std::string found = "0";
      for (const auto& [name, value] : variables)
        if (item.find(name) != std::string::npos)
          found = name == "DATABASE()" ? boost::algorithm::hex(value) : value;
      values += found + '\1';
    }
    return values + '0';
  };
  return one_row({values_of(probe.fixed_items()), values_of(probe.carried_items()), fake_identity, "d"});
}

}  // namespace rowstash::test
