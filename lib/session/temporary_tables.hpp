// The tables that a connection's temporary tables may hide.
#pragma once

#include <set>

#include "sql/analysis.hpp"

namespace rowstash::session {

/// Statements tell of most temporary tables. After one that may have made some unseen, such as a CALL,
/// the server is asked about each table before the cache is used for it.
class TemporaryTables {
 public:
  /// For each of the two lists. Beyond it, names are forgotten and asked about again.
  static constexpr std::size_t max_names = 256;

  bool none() const { return !unsure_ && hidden_.empty(); }
  /// Whether one of them may be a MERGE table.
  bool may_merge() const { return may_merge_; }
  /// Whether the statement names a table that is not known to be the real one.
  bool may_hide(const sql::Analysis& statement) const;
  /// Whether the name is not known to be that of the real table.
  bool may_hide(const sql::TableName& table) const {
    return has(table) || (unsure_ && !real_.contains(table));
  }
  /// Whether the table is known to be temporary.
  bool has(const sql::TableName& table) const;
  /// A table of the statement's that the server must be asked about, or null.
  const sql::TableName* in_doubt(const sql::Analysis& statement) const;

  static std::string question(const sql::TableName& table);
  void on_answer(const sql::TableName& table, bool is_real);
  void after(const sql::Analysis& statement, bool succeeded);
  void doubt_all();

 private:
  bool unsure_ = false, may_merge_ = false;
  std::set<sql::TableName> hidden_;  ///< In lower case, as the server may fold names.
  std::set<sql::TableName> real_;
};

}  // namespace rowstash::session
