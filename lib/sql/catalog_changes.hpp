// Brings a catalog up to date one object at a time.
#pragma once

#include "sql/writes.hpp"

namespace rowstash::sql {

/// What must be loaded along with these, though no statement named it: the tables whose foreign keys refer to
/// them, and the views that could not be opened without them.
std::vector<Redefinition> dependents(const Catalog& catalog, std::span<const Redefinition> objects);

/// The catalog's definitions, with those of `objects` dropped and then taken from `loaded`.
Definitions with_reloaded(const Catalog& catalog, std::span<const Redefinition> objects, Definitions loaded);

/// The change that would have turned one catalog into the other.
Writes difference(const Catalog& before, const Catalog& after);

}  // namespace rowstash::sql
