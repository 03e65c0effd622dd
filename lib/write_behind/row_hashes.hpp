// Writes and reads a row in its hash.
#pragma once

#include "shortcut/shortcut.hpp"
#include "write_behind/forms.hpp"
#include "write_behind/overlay.hpp"
#include "write_behind/row_loader.hpp"
#include "write_behind/write_batcher.hpp"

namespace rowstash::write_behind {

/// Any loop may call it.
class RowHashes {
 public:
  RowHashes(Queue& queue, RowLoader& loader) : queue_(queue), loader_(loader) {}

  /// Gives Accepted once the change is in the queue; or an error; or Pass, with nothing changed, if the
  /// server must have it. `counts_matched`: the client asked for the rows matched, not those changed.
  io::Task<shortcut::Answer> write(ListedTablePtr table, const WritePlan& write, bool counts_matched,
                                   WaitLimit limit);

  struct Peeked {
    std::optional<wire::Error> error;
    std::optional<RowHash> hash;  ///< If it is ahead of the server.
    std::string ticket;           ///< Differs once anything but the queue has changed the row.
    QueuePosition unapplied = 0;  ///< Without a hash, the server has the row once this is applied,
    QueuePosition visible = 0;    ///< and the cache must then know of this.
  };
  io::Task<Peeked> peek(const ListedTable& table, const RowKey& key);

 private:
  Queue& queue_;
  RowLoader& loader_;
  WriteBatcher batcher_{queue_};
};

}  // namespace rowstash::write_behind
