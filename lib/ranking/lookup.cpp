#include "ranking/lookup.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rowstash::ranking {
namespace {

/// The subquery must name one row by its whole key, and may repeat the query's group.
bool plan_member(const Subquery& subquery, const Definition& definition, Lookup& lookup) {
  if (subquery.column != definition.score) return false;
  const auto& key = definition.table->primary_key;
  bool pins_group = !definition.group;
  std::vector<const Constant*> parts(key.size());
  for (const Equality& equality : subquery.where) {
    const auto part = std::find(key.begin(), key.end(), equality.column);
    const bool is_group = equality.column == definition.group;
    if (is_group && definition.group_for(equality.constant) != lookup.group) return false;
    pins_group = pins_group || is_group;
    if (part == key.end() ? !is_group
                          : std::exchange(parts[part - key.begin()], &equality.constant) != nullptr)
      return false;
  }

  std::string member;
  for (const Constant* part : parts) {
    if (part == nullptr) return false;
    const auto integer = part->integer();
    if (definition.text_key && part->kind == Constant::Kind::string)
      member = part->text;
    else if (!definition.text_key && integer)
      put_key_part(member, *integer);
    else
      return false;
  }
  if (!lookup.member.empty()) return false;
  lookup.member = std::move(member);
  // Another spelling of a text may be the same key.
  lookup.member_may_lack = pins_group && !definition.text_key;
  return true;
}

bool plan_bound(const Condition& condition, const Definition& definition, bool in_utc, Lookup& lookup) {
  const Comparison comparison = condition.comparison;
  Bound bound{.is_open = comparison == Comparison::above || comparison == Comparison::below};
  if (condition.subquery) {
    if (!plan_member(*condition.subquery, definition, lookup)) return false;
  } else {
    bound.score = bound_of(condition.constant, definition.score_type, in_utc);
    if (!bound.score) return false;
  }
  const bool sets_lower = comparison != Comparison::below && comparison != Comparison::at_most;
  const bool sets_upper = comparison != Comparison::above && comparison != Comparison::at_least;
  if ((sets_lower && lookup.lower) || (sets_upper && lookup.upper)) return false;
  if (sets_lower) lookup.lower = bound;
  if (sets_upper) lookup.upper = bound;
  return true;
}

/// MariaDB rounds a constant to its column's scale to look it up in an index, and does not compare it again.
bool seeks_a_fraction(const Lookup& lookup) {
  const auto point = lookup.lower ? lookup.lower->score : std::nullopt;
  return point && lookup.upper && lookup.upper->score == point && std::trunc(*point) != *point;
}

bool plan_order(std::vector<Ordering> order, const Definition& definition, Lookup& lookup) {
  std::erase_if(order, [&](const Ordering& item) {
    return item.column == definition.group && item.column != definition.score;
  });
  if (order.empty() || order[0].column != definition.score) return false;
  lookup.descending = order[0].descending;

  // Tied members of one set can differ only in these.
  std::vector<std::size_t> key = definition.table->primary_key;
  std::erase_if(key,
                [&](std::size_t column) { return column == definition.group || column == definition.score; });
  if (definition.text_key || key.empty() || order.size() <= key.size()) return true;
  for (std::size_t i = 0; i < key.size(); ++i)
    if (order[i + 1].column != key[i] || order[i + 1].descending != order[1].descending) return true;
  lookup.ties = order[1].descending ? Ties::descending_keys : Ties::ascending_keys;
  return true;
}

}  // namespace

std::optional<Lookup> plan_lookup(const Query& query, const Definition& definition, bool in_utc) {
  if (!definition.fault.empty() || query.table != definition.table) return std::nullopt;
  Lookup lookup{.group = whole_group()};
  const auto pin = std::find_if(query.where.begin(), query.where.end(), [&](const Condition& condition) {
    return condition.column == definition.group && condition.comparison == Comparison::equal &&
           !condition.subquery;
  });
  if (definition.group) {
    const auto group = pin != query.where.end() ? definition.group_for(pin->constant) : std::nullopt;
    if (!group) return std::nullopt;
    lookup.group = *group;
  }
  for (auto condition = query.where.begin(); condition != query.where.end(); ++condition) {
    if (condition == pin) continue;
    if (condition->column != definition.score || !plan_bound(*condition, definition, in_utc, lookup))
      return std::nullopt;
  }
  if (seeks_a_fraction(lookup)) return std::nullopt;

  if (query.count_plus) {
    const bool keeps_its_row = !query.window || (query.window->offset == 0 && query.window->count > 0);
    return query.order.empty() && keeps_its_row ? std::optional(lookup) : std::nullopt;
  }
  lookup.page = query.window.value_or(shortcut::Window{0, UINT64_MAX});
  return lookup.page->count > 0 && plan_order(query.order, definition, lookup) ? std::optional(lookup)
                                                                               : std::nullopt;
}

}  // namespace rowstash::ranking
