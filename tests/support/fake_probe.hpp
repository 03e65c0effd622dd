// A server's answer to the settings probe, for tests that have no server. Its users link rowstash_session.
#pragma once

#include <map>

#include "session/settings.hpp"
#include "session/variables.hpp"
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
          {"query_cache", "OFF"},
          {"session_track_tr", "OFF"},
          {"sql_mode", ""},
          {"character_set_client", "utf8mb4"},
          {"completion_type", "NO_CHAIN"},
          {"lock_wait_timeout", "86400"}};
}

inline sql::ServerFactsPtr fake_facts() {
  sql::ServerFacts facts{.variables = {"query_cache_type", "session_track_transaction_info",
                                       "session_track_gtids", "wsrep_on", "wsrep_sync_wait", "of_a_plugin"}};
  for (const std::string_view name : session::shaping_variables()) facts.variables.emplace(name);
  return std::make_shared<const sql::ServerFacts>(std::move(facts));
}

inline wire::ResultSet one_row(const std::vector<std::string>& row) {
  const std::vector<std::string_view> names(row.size(), "c");
  return wire::text_result(names, {&row, 1}, fake_capabilities);
}

inline wire::ResultSet probe_answer(const session::Probe& probe, const FakeVariables& variables) {
  std::string values;
  for (const std::string& item : probe.items()) {
    std::string found = "0";
    for (const auto& [name, value] : variables)
      if (item.find(name) != std::string::npos) found = value;
    values += found + '\1';
  }
  return one_row({values, fake_identity});
}

}  // namespace rowstash::test
