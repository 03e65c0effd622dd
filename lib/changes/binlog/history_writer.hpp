// Fills the ledger's history from the feed of committed transactions.
#pragma once

#include "cache/ledger.hpp"
#include "cache/tags.hpp"
#include "changes/row_changes.hpp"

namespace rowstash::changes {

class HistoryWriter final : public RowSubscriber {
 public:
  explicit HistoryWriter(cache::Ledger& ledger) : ledger_(ledger) {}

  /// The history has begun that life already, since it must do so before the ledger.
  void on_start(cache::Stamp /*from*/) override {}

  void on_transaction(const cache::CommittedRows& transaction) override {
    for (const cache::TableChange* change : transaction.tables) {
      // Without this, a second look would find no row behind the touched tags, and so nothing to object to.
      if (change->is_hidden()) ledger_.touch(cache::bulk_tag(change->name()), transaction.position);
      if (!ledger_.history().enabled()) continue;
      const cache::Tag table = cache::table_tag(change->name());
      change->for_each_row([&](const cache::RowChange& row) {
        if (!row.tags.empty())
          ledger_.history().add(table, transaction.position, row.before, row.after, row.tags);
      });
    }
  }

 private:
  cache::Ledger& ledger_;
};

}  // namespace rowstash::changes
