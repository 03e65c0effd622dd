// The tables in which an open transaction has written or locked rows.
#pragma once

#include <algorithm>
#include <set>

#include "cache/stamp.hpp"
#include "session/shapes.hpp"

namespace rowstash::session {

/// A transaction reads its other tables as one that has not written does.
class LockedTables {
 public:
  /// For a statement that has just ended, and that may have written or locked rows.
  void add(const Shape& statement, cache::Time now) {
    const sql::Analysis& analysis = statement.analysis;
    const bool lists_tables = analysis.kind == sql::Kind::select || analysis.kind == sql::Kind::change;
    are_known_ = are_known_ && lists_tables && !analysis.runs_unseen() &&
                 (!latest_ || catalog_version_ == statement.catalog_version);
    catalog_version_ = statement.catalog_version;
    latest_ = now;
    if (are_known_) tables_.insert(analysis.tables.begin(), analysis.tables.end());
  }

  /// When the last such statement ended. It may have waited for any commit before then.
  std::optional<cache::Time> latest() const { return latest_; }

  /// Whether the read is of none of them, nor of what the transaction has `written`. That holds only if its
  /// catalog is still the current one once the log has been read past latest(), since a trigger that the
  /// catalog lacked may have written any table.
  bool spare(const Shape& read, const sql::Writes& written) const {
    const auto is_used = [&](const sql::TableName& table) {
      return tables_.contains(table) || std::ranges::binary_search(written.tables, table);
    };
    return are_known_ && read.catalog_version == catalog_version_ && !written.everything && !written.merged &&
           std::ranges::none_of(read.analysis.tables, is_used);
  }

 private:
  std::set<sql::TableName> tables_;  ///< At most those of the catalog.
  std::uint64_t catalog_version_ = 0;
  std::optional<cache::Time> latest_;
  bool are_known_ = true;
};

}  // namespace rowstash::session
