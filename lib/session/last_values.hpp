// The last value that a session took from each sequence, and its last GTID. No statement can set them.
#pragma once

#include <map>
#include <set>

#include "session/written_in.hpp"
#include "sql/analysis.hpp"

namespace rowstash::session {

/// As SQL literals, by sequence. The empty name stands for @@last_gtid.
class LastValues {
 public:
  static constexpr std::size_t max_names = 16;
  using Names = std::set<sql::TableName>;

  /// The expression that reads one.
  static std::string read(const sql::TableName& name);
  /// The server has given this text for it, while the client had the connection.
  static void note(const sql::TableName& name, std::string_view text, LastValues& told,
                   LastValues& confirmed);
  /// What makes the statement see the client's values, where the connection has another client's.
  static std::vector<Replacement> replacements(const sql::Scan& scan, const sql::Analysis& statement,
                                               const LastValues& told, const LastValues& confirmed);

  std::size_t sequences() const { return literals_.size() - literals_.count({}); }

 private:
  std::string literal(const sql::TableName& name) const;

  std::map<sql::TableName, std::string> literals_;
};

}  // namespace rowstash::session
