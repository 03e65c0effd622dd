#include "session/statement_shelf.hpp"

#include <algorithm>

namespace rowstash::session {

StatementShelf::ByText::const_iterator StatementShelf::find(const Prepared& statement,
                                                            const std::string& rewritten) const {
  const auto [first, end] = shelved_.equal_range(rewritten.empty() ? statement.source->text : rewritten);
  const auto found = std::find_if(first, end, [&](const auto& entry) {
    const Shelved& one = entry.second;
    return statement.settings && one.settings == statement.settings->digest &&
           one.schema == statement.source->schema &&
           (one.held.type_history.empty() || one.held.type_history == statement.type_history);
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

std::optional<std::uint32_t> StatementShelf::put(const Prepared& statement, HeldStatement held) {
  constexpr std::size_t largest_text = 16 << 10;
  if (!statement.source || !statement.settings || held.had_cursor ||
      statement.source->text.size() > largest_text)
    return held.id;
  std::string text = held.rewritten.empty() ? statement.source->text : std::exchange(held.rewritten, {});
  shelved_.emplace(std::move(text),
                   Shelved{statement.settings->digest, statement.source->schema, std::move(held), ++count_});
  if (shelved_.size() <= max_statements) return std::nullopt;
  const auto oldest =
      std::ranges::min_element(shelved_, {}, [](const auto& entry) { return entry.second.number; });
  return shelved_.extract(oldest).mapped().held.id;
}

}  // namespace rowstash::session
