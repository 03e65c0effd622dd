// The tables in which an open transaction has written or locked rows.
#pragma once

#include <algorithm>
#include <set>

#include "cache/stamp.hpp"
#include "session/shapes.hpp"
#include "sql/text.hpp"

namespace rowstash::session {

/// A transaction reads its other tables as one that has not written does.
class LockedTables {
 public:
  /// For a statement that has just ended, and that may have written or locked rows.
  void add(const Shape& statement, cache::Time now) {
    const sql::Analysis& analysis = statement.analysis;
    const bool lists_tables = analysis.kind == sql::Kind::select || analysis.kind == sql::Kind::change;
    are_known_ = are_known_ && lists_tables && !analysis.runs_unseen();
    if (!latest_) catalog_version_ = statement.catalog_version;
    latest_ = now;
    if (are_known_) tables_.insert(analysis.tables.begin(), analysis.tables.end());
  }

  /// When the last such statement ended. It may have waited for any commit before then.
  std::optional<cache::Time> latest() const { return latest_; }

  /// That of the catalog which the first of those statements was analysed under.
  std::uint64_t catalog_version() const { return catalog_version_; }

  /// Whether the read is of none of them, nor of what the transaction has `written`, as far as that catalog
  /// knew.
  bool spare(const sql::Analysis& read, const sql::Writes& written) const {
    const auto is_used = [&](const sql::TableName& table) {
      // A write to a table that was not yet loaded has its name as the client spelt it.
      const auto is_it = [&](const sql::TableName& other) {
        return sql::same_word(table.name, other.name) && sql::same_word(table.schema, other.schema);
      };
      return tables_.contains(table) || std::ranges::any_of(written.tables, is_it);
    };
    return are_known_ && !written.everything && !written.merged && std::ranges::none_of(read.tables, is_used);
  }

 private:
  std::set<sql::TableName> tables_;  ///< At most those of the catalog.
  std::uint64_t catalog_version_ = 0;
  std::optional<cache::Time> latest_;
  bool are_known_ = true;
};

}  // namespace rowstash::session
