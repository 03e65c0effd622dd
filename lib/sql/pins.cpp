// A pin says that a source could be cut down to the rows with certain values and the block would give the
// same result. `column = value` allows that for the sources that its condition filters, since it also
// rejects the NULLs that an outer join puts in the place of the rows cut. Once one source is cut down,
// `column = its column` is such a condition too.
#include "sql/pins.hpp"

#include <map>

#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

constexpr std::size_t most_joined = 64;  ///< Neither server joins more.
constexpr std::size_t most_pins = 3;     ///< Kept for one source.

struct Place {
  std::size_t source = 0;
  const Column* column = nullptr;
  auto operator<=>(const Place&) const = default;
};

bool holds(Range range, std::size_t index) {
  return index >= range.first && index < range.end;
}

/// Lower for a column whose values each tend to have fewer rows.
int breadth(const Table& table, const Column& column) {
  const auto position = static_cast<std::size_t>(&column - table.columns.data());
  int best = 3;
  for (const Index& index : table.indexes) {
    if (index.columns.empty() || index.columns.front() != position) continue;
    best = std::min(best, index.unique && index.columns.size() == 1 ? 0 : 1);
  }
  // Text and tiny integers that are not unique are most often a status or a type.
  const bool like_a_flag = column.key == Column::Key::text || column.type.name == "tinyint";
  return best == 0 ? 0 : best + (like_a_flag ? 3 : 0);
}

class Pinner {
 public:
  Pinner(const Tokens& tokens, const Block& block) : t_(tokens), block_(block) {
    for (const Condition& condition : block.conditions) {
      if (condition.using_split != 0)
        read_using(condition);
      else
        read_conjunction(condition.tokens, condition);
    }
    carry();
  }

  std::vector<Pin> pins(std::size_t source) const {
    std::vector<std::pair<Place, Range>> found;
    for (auto pin = values_.lower_bound({source}); pin != values_.end() && pin->first.source == source; ++pin)
      if (pin->first.column->indexed) found.emplace_back(*pin);
    const Table& table = *block_.sources[source].table;
    const auto order = [&](const auto& pin) {
      return std::tuple(breadth(table, *pin.first.column), pin.second.size(), pin.first);
    };
    std::sort(found.begin(), found.end(), [&](const auto& a, const auto& b) { return order(a) < order(b); });
    std::vector<Pin> best;
    for (const auto& [place, values] : found)
      if (best.size() < most_pins)
        best.push_back({place.column->name, place.column->key, values.first, values.end});
    return best;
  }

 private:
  /// Whether the token starts something that may hold an AND of its own, with no parentheses to show it.
  bool swallows_and(std::size_t at) const {
    if (t_.word(at, "case") || t_.symbol(at, "{")) return true;
    return t_.word(at, "interval") &&
           !t_.word(t_.next(at + 1), "second minute hour day week month quarter year");
  }

  void read_conjunction(Range range, const Condition& condition) {
    const auto weaker_than_and = [&](std::size_t at) {
      return t_.word(at, "or xor") || t_.symbol(at, ",") ||
             (t_.symbol(at, "||") && !t_.dialect().pipes_concatenate);
    };
    if (t_.word(range.first, "select with values table") || t_.find_if(range, weaker_than_and) < range.end)
      return;
    std::size_t first = range.first, betweens = 0;
    for (std::size_t at = first; at < range.end; at = t_.next(at)) {
      if (swallows_and(at) || t_.word(at, "select")) return;
      if (t_.word(at, "between")) ++betweens;
      if (!t_.word(at, "and") && !t_.symbol(at, "&&")) continue;
      if (betweens > 0) {
        --betweens;
      } else {
        read_term({first, at}, condition);
        first = at + 1;
      }
    }
    read_term({first, range.end}, condition);
  }

  void read_term(Range term, const Condition& condition) {
    if (term.empty()) return;
    if (t_.symbol(term.first, "(") && t_.next(term.first) == term.end)
      return read_conjunction(t_.inside(term.first), condition);
    const std::size_t sign =
        t_.find_if(term, [&](std::size_t at) { return t_.symbol(at, "=") || t_.word(at, "in"); });
    if (sign + 1 >= term.end) return;
    const Range left{term.first, sign}, right{sign + 1, term.end};
    const auto left_place = place(left, condition.visible);
    if (!t_.symbol(sign, "=")) {
      if (t_.symbol(right.first, "(") && t_.next(right.first) == right.end)
        pin(left_place, t_.inside(right.first), condition);
      return;
    }
    const auto right_place = place(right, condition.visible);
    pin(left_place, right, condition);
    pin(right_place, left, condition);
    equate(left_place, right_place, condition);
  }

  void read_using(const Condition& condition) {
    const Range left{condition.visible.first, condition.using_split},
        right{condition.using_split, condition.visible.end};
    for (std::size_t at = condition.tokens.first; at < condition.tokens.end; at += 2)
      equate(place({at, at + 1}, left), place({at, at + 1}, right), condition);
  }

  /// The column that these tokens surely mean.
  std::optional<Place> place(Range name, Range visible) const {
    const bool qualified = name.size() == 3 && t_.is_name(name.first) && t_.symbol(name.first + 1, ".");
    if ((!qualified && name.size() != 1) || !t_.is_name(name.end - 1) ||
        t_.word(name.first, "null true false"))
      return std::nullopt;
    const std::string column_name = t_.name(name.end - 1), alias = qualified ? t_.name(name.first) : "";
    if (!is_ascii(column_name)) return std::nullopt;
    std::optional<Place> found;
    for (std::size_t i = visible.first; i < visible.end; ++i) {
      const Source& source = block_.sources[i];
      if (qualified && !same_word(source.alias, alias)) continue;
      // Whether the case of an alias counts depends on the server.
      if (qualified && source.alias != alias) return std::nullopt;
      if (source.table == nullptr) {
        // If it has the column too, the server refuses the name as ambiguous, unless a join merged the two.
        if (qualified || block_.merges_columns) return std::nullopt;
      } else if (const Column* column = source.table->column(column_name)) {
        if (found) return std::nullopt;
        found = {i, column};
      }
    }
    return found && found->column->key != Column::Key::none ? found : std::nullopt;
  }

  bool are_values(Range list) const {
    for (std::size_t at = list.first; at < list.end; at += 2) {
      if (t_.symbol(at, "-")) ++at;
      if (at >= list.end || !t_.is_value(at)) return false;
      if (at + 1 == list.end) return true;
      if (!t_.symbol(at + 1, ",")) return false;
    }
    return false;
  }

  void pin(const std::optional<Place>& place, Range values, const Condition& condition) {
    if (!place || !holds(condition.filtered, place->source) || !are_values(values)) return;
    Range& kept = values_.try_emplace(*place, values).first->second;
    if (values.size() < kept.size()) kept = values;
  }

  void equate(const std::optional<Place>& a, const std::optional<Place>& b, const Condition& condition) {
    // Equality is transitive only within one way of comparing.
    if (!a || !b || a->column->key != b->column->key ||
        a->column->type.collation_name != b->column->type.collation_name)
      return;
    if (holds(condition.filtered, b->source)) equals_.emplace(*a, *b);
    if (holds(condition.filtered, a->source)) equals_.emplace(*b, *a);
  }

  void carry() {
    std::vector<Place> pending;
    pending.reserve(values_.size());
    for (const auto& pinned : values_) pending.push_back(pinned.first);
    while (!pending.empty()) {
      const Place from = pending.back();
      pending.pop_back();
      for (auto [equal, end] = equals_.equal_range(from); equal != end; ++equal)
        if (values_.emplace(equal->second, values_.at(from)).second) pending.push_back(equal->second);
    }
  }

  const Tokens& t_;
  const Block& block_;
  std::map<Place, Range> values_;
  std::multimap<Place, Place> equals_;  ///< Values pinned on the first hold for the second.
};

}  // namespace

void add_dependencies(const Tokens& tokens, const Block& block, bool may_pin, std::vector<Dependency>& out) {
  std::optional<Pinner> pinner;
  if (may_pin && !block.joins_in_doubt && block.sources.size() <= most_joined) pinner.emplace(tokens, block);
  for (std::size_t i = 0; i < block.sources.size(); ++i) {
    const Table* table = block.sources[i].table;
    if (table == nullptr) continue;
    out.push_back({table->name, pinner && !table->system_versioned ? pinner->pins(i) : std::vector<Pin>()});
  }
}

}  // namespace rowstash::sql
