#include "session/statement_shelf.hpp"

#include <algorithm>

namespace rowstash::session {

// Both servers keep something of the parameter types of earlier executions.
StatementShelf::ByText::const_iterator StatementShelf::find(const Prepared& statement,
                                                            const std::string& rewritten) const {
  const auto [first, end] = shelved_.equal_range(rewritten.empty() ? statement.source->text : rewritten);
  const auto found = std::find_if(first, end, [&](const auto& entry) {
    const Shelved& one = entry.second;
    return statement.settings && one.settings == statement.settings->digest &&
           one.schema == statement.source->schema && one.held.plans_as(statement) &&
           (one.held.type_history.empty() || one.held.type_history == statement.type_history) &&
           (one.held.types.empty() || one.held.has_types_of(statement));
  });
  return found == end ? shelved_.end() : found;
}

std::optional<HeldStatement> StatementShelf::take(const Prepared& statement, const std::string& rewritten) {
  const auto found = find(statement, rewritten);
  if (found == shelved_.end()) return std::nullopt;
  HeldStatement held = std::move(shelved_.extract(found).mapped().held);
  held.rewritten = rewritten;
  return held;
}

bool StatementShelf::can_keep(const Prepared& statement, const HeldStatement& held) {
  constexpr std::size_t largest_text = 16 << 10;
  return statement.source && statement.settings && !held.had_cursor && held.plans_as(statement) &&
         statement.source->text.size() <= largest_text;
}

std::optional<std::uint32_t> StatementShelf::put(const Prepared& statement, HeldStatement held,
                                                 ShelfQuota::Share share) {
  if (!can_keep(statement, held) || (!share && shelved_.empty())) return held.id;
  std::optional<std::uint32_t> dropped;
  if (!share || shelved_.size() == max_statements) {
    const auto oldest =
        std::ranges::min_element(shelved_, {}, [](const auto& entry) { return entry.second.number; });
    dropped = oldest->second.held.id;
    share = std::move(shelved_.extract(oldest).mapped().share);
  }
  std::string text = held.rewritten.empty() ? statement.source->text : std::exchange(held.rewritten, {});
  shelved_.emplace(std::move(text), Shelved{statement.settings->digest, statement.source->schema,
                                            std::move(held), std::move(share), ++count_});
  return dropped;
}

void StatementShelf::clear(std::vector<std::uint32_t>& to_close) {
  for (const auto& entry : std::exchange(shelved_, {})) to_close.push_back(entry.second.held.id);
}

}  // namespace rowstash::session
