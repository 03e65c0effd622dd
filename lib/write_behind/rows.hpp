// Writes and reads a row in its hash.
#pragma once

#include "shortcut/shortcut.hpp"
#include "write_behind/convoys.hpp"
#include "write_behind/forms.hpp"
#include "write_behind/loader.hpp"
#include "write_behind/overlay.hpp"

namespace rowstash::write_behind {

/// Any loop may call it.
class Rows {
 public:
  Rows(Queue& queue, Loader& loader) : queue_(queue), loader_(loader) {}

  /// Gives Accepted once the change is in the queue; or an error; or Pass, with nothing changed, if the
  /// server must have it. `counts_matched`: the client asked for the rows matched, not those changed.
  io::Task<shortcut::Answer> write(DefinitionPtr table, const Write& write, bool counts_matched,
                                   io::Time deadline);

  struct Peeked {
    std::optional<wire::Error> error;
    std::optional<RowHash> hash;  ///< If it is ahead of the server.
    std::string ticket;           ///< Differs once anything but the queue has changed the row.
    Position unapplied = 0;       ///< Without a hash, the server has the row once this is applied,
    Position visible = 0;         ///< and the cache must then know of this.
  };
  io::Task<Peeked> peek(const Definition& table, const Key& key);

 private:
  Queue& queue_;
  Loader& loader_;
  Convoys convoys_{queue_};
};

}  // namespace rowstash::write_behind
