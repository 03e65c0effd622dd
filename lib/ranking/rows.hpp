// Turns what a ranking's sets gave into the rows of a reply.
#pragma once

#include "ranking/inputs.hpp"
#include "ranking/sets.hpp"
#include "shortcut/shortcut.hpp"

namespace rowstash::ranking {

/// Adds the rows to `result`, which has the columns. False if they take more than the key, the score and
/// the group, or a value that only the server can spell.
bool add_known_rows(const Match& match, const Found& found, wire::ResultSet& result);

/// Adds the page's rows, read by primary key through the cache and with the client's privileges. False
/// unless each is as it was at `when`, a moment at which the page was as the sets gave it.
io::Task<bool> add_fetched_rows(const Match& match, const Found& found, cache::Stamp when,
                                const Inputs& inputs, shortcut::Channel& channel, wire::ResultSet& result);

}  // namespace rowstash::ranking
