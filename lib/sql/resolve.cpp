// Gives names their meaning. Where the servers' rules differ or the shape hides a name, it becomes an opaque
// node around all that it may mean.
#include <set>

#include "sql/builtins.hpp"
#include "sql/parser.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

enum class Likeness : std::uint8_t { different, maybe, same };

/// Where a name is looked for.
struct NameScope {
  enum class Aliases : std::uint8_t { none, in_subqueries, all };

  QueryBlock* block = nullptr;
  Range visible;  ///< Of its FROM items.
  const NameScope* outer = nullptr;
  Aliases aliases = Aliases::none;
  bool porous = false;  ///< A name that is found here may yet mean something further out.
};

/// A column of a FROM item, or else an output of a block.
struct Meaning {
  const FromItem* from = nullptr;
  QueryBlock* block = nullptr;
  std::size_t index = 0;
  auto operator<=>(const Meaning&) const = default;
};

struct Meanings {
  std::vector<Meaning> same, maybe;
  bool unlisted = false;  ///< It may also be a column of an item in doubt.
};

std::string_view column_name(const FromItem& item, std::size_t index) {
  if (item.table != nullptr) return item.table->columns[index].name;
  if (item.column_names.empty()) return item.query->outputs[index].name;
  const bool fits = item.query->outputs_in_order && item.column_names.size() == item.query->outputs.size();
  return fits ? std::string_view(item.column_names[index]) : std::string_view();
}

class Resolver {
 public:
  Resolver(Tree& tree, const Scan& scan, std::string_view schema, const Catalog& catalog)
      : tree_(tree),
        scan_(scan),
        schema_(schema),
        catalog_(catalog),
        most_nodes_(tree.expressions.size() + max_copies) {}

  void run() {
    resolve(*tree_.root, nullptr);
    const NameScope scope{tree_.root, {0, tree_.root->from.size()}};
    for (Expression* column : tree_.columns) resolve(column, scope);
    for (const SetItem& item : tree_.assignments)
      for (Expression* side : {item.target, item.value}) resolve(side, scope);
  }

 private:
  using Op = Expression::Op;
  using Aliases = NameScope::Aliases;

  const Scan& text_of(const Expression& expression) const {
    return expression.text != nullptr ? *expression.text : scan_;
  }

  bool has_room() {
    if (tree_.expressions.size() > most_nodes_ || depth_ > Tree::max_depth) tree_.resolved = false;
    return tree_.resolved;
  }

  Expression* node(Expression made) { return &tree_.expressions.emplace_back(std::move(made)); }

  Expression* node(const Meaning& meaning, const Expression& at) {
    return node({meaning.from != nullptr ? Op::column : Op::output,
                 at.tokens,
                 at.text,
                 at.name,
                 {},
                 meaning.block,
                 meaning.from,
                 meaning.index});
  }

  void resolve(QueryBlock& block, const NameScope* outer) {
    if (!done_.insert(&block).second) return;
    ++depth_;
    for (const CommonTable& table : block.with) resolve(*table.query, outer);
    for (QueryBlock* part : block.parts) resolve(*part, outer);
    for (std::size_t i = 0; i < block.from.size(); ++i) {
      FromItem& item = *block.from[i];
      const NameScope earlier{&block, {0, i}, outer, Aliases::none, true};
      if (item.query != nullptr) resolve(*item.query, item.lateral ? &earlier : outer);
      resolve(item.argument, earlier);
      if (!item.name.name.empty()) look_up(item);
    }
    const Range all{0, block.from.size()};
    for (Join& join : block.joins) {
      // An ON without parentheses to its left may see more than its own two sides.
      resolve(join.on, {&block, block.joins_in_doubt ? all : Range{join.first, join.end}, outer,
                        Aliases::none, block.joins_in_doubt});
      if (join.natural || !join.using_columns.empty()) merge(block, join);
    }
    list_outputs(block, {&block, all, outer, Aliases::in_subqueries});
    resolve(block.where, {&block, all, outer});

    // The clauses after `(SELECT ...)` may name the columns of its tables.
    QueryBlock* inner = &block;
    while (inner->parts.size() == 1) inner = inner->parts.front();
    const NameScope inside{inner, {0, inner->from.size()}, outer, Aliases::none, true};
    const NameScope late{&block, all, inner != &block ? &inside : outer, Aliases::all, true};
    for (Expression* key : block.group) resolve(key, late);
    for (Expression* clause : {block.having, block.limit, block.offset}) resolve(clause, late);
    for (Expression* clause : block.other_clauses) resolve(clause, late);
    for (const SortItem& item : block.order)
      if (!resolve_alias(*item.value, block)) resolve(item.value, late);
    --depth_;
  }

  void look_up(FromItem& item) {
    const TableName& name = item.name;
    const bool is_own = !is_system_schema(name.schema);
    const Table* table = is_own ? catalog_.table(name.schema, name.name) : nullptr;
    const View* view = is_own ? catalog_.view(name.schema, name.name) : nullptr;
    if (table != nullptr) {
      item.table = shared_copy(*table);
    } else if (view == nullptr || item.in_doubt || !expand(*view, item)) {
      item.in_doubt = true;
      if (view != nullptr) tree_.resolved = false;
    }
  }

  bool expand(const View& view, FromItem& item) {
    if (!has_room() || !open_views_.insert(&view).second) return false;
    Scan& text = tree_.view_scans.emplace_back();
    scan(tree_.view_definitions.emplace_back(view.definition), {.server = catalog_.server()}, text);
    if (const Tokens tokens(text); tokens.readable() && !text.tokens.empty()) {
      item.query = Parser(tokens, view.name.schema, &catalog_, tree_, &text).query(tokens.all());
      item.column_names = view.columns;
      const std::string_view schema = std::exchange(schema_, view.name.schema);
      resolve(*item.query, nullptr);
      schema_ = schema;
    }
    open_views_.erase(&view);
    return item.query != nullptr;
  }

  /// Gives USING and NATURAL a condition, and hides the column that each pair of USING is not named for.
  void merge(QueryBlock& block, Join& join) {
    merging_.insert(&block);
    const Expression place{.tokens = block.from_tokens, .text = block.text};
    Expression* on = node(place);
    if (join.on != nullptr) on->operands.push_back(join.on);
    join.on = on;
    if (!join.natural) on->op = Op::all;
    for (std::size_t i = join.first; join.natural && i < join.end && has_room(); ++i)
      for (std::size_t index = 0; index < block.from[i]->width(); ++index)
        on->operands.push_back(node({block.from[i], nullptr, index}, place));
    for (const std::string& name : join.using_columns) {
      Expression* equal = on->operands.emplace_back(node(place));
      equal->op = Op::equal;
      for (const Range side : {Range{join.first, join.split}, Range{join.split, join.end}}) {
        Expression* column = equal->operands.emplace_back(node({Op::column, {}, block.text, name}));
        resolve(column, {&block, side});
      }
      const Expression *left = equal->operands[0], *right = equal->operands[1];
      const Expression* hidden = join.kind == Join::Kind::right ? left : right;
      if (left->from != nullptr && right->from != nullptr && !block.joins_in_doubt)
        merged_away_.insert({hidden->from, nullptr, hidden->index});
    }
  }

  void list_outputs(QueryBlock& block, const NameScope& scope) {
    if (!block.parts.empty()) {
      QueryBlock* first = block.parts.front();
      block.outputs_in_order = first->outputs_in_order;
      for (std::size_t i = 0; i < first->outputs.size() && has_room(); ++i) {
        const SelectItem& model = first->outputs[i];
        block.outputs.push_back({node({nullptr, first, i}, *model.value), model.tokens, model.name});
      }
    }
    std::vector<Expression*> computed;  // A subquery among these may name any output.
    for (const SelectItem& item : block.items) {
      if (item.value->op == Op::star) {
        spell_out(item, block);
        continue;
      }
      block.outputs.push_back(item);
      if (item.value->op == Op::column)
        resolve(item.value, scope);
      else
        computed.push_back(item.value);
    }
    for (Expression* value : computed) resolve(value, scope);
  }

  void spell_out(const SelectItem& star, QueryBlock& block) {
    const bool qualified = star.value->tokens.size() > 1;
    if (!qualified && merging_.contains(&block)) block.outputs_in_order = false;
    std::vector<const FromItem*> same, maybe;
    for (const FromItem* item : block.from)
      if (const Likeness likeness = qualifies(*star.value, *item); likeness != Likeness::different)
        (likeness == Likeness::same ? same : maybe).push_back(item);
    if (qualified && same.size() != 1) block.outputs_in_order = false;
    for (const FromItem* item : same.empty() ? maybe : same) {
      if (item->in_doubt) block.outputs.push_back({node({Op::column, star.tokens, block.text}), star.tokens});
      if (item->in_doubt || (item->query != nullptr && !item->query->outputs_in_order))
        block.outputs_in_order = false;
      for (std::size_t index = 0; index < item->width() && has_room(); ++index) {
        const Meaning column{item, nullptr, index};
        if (item->table != nullptr && item->table->columns[index].invisible) continue;
        if (!qualified && merged_away_.contains(column)) continue;
        block.outputs.push_back(
            {node(column, *star.value), star.tokens, std::string(column_name(*item, index))});
        block.outputs.back().value->name = block.outputs.back().name;
      }
    }
  }

  void resolve(Expression* expression, const NameScope& scope) {
    if (expression == nullptr) return;
    Expression& e = *expression;
    if (e.op == Op::column) return resolve_name(e, scope);
    ++depth_;
    if (e.query != nullptr) resolve(*e.query, &scope);
    const bool is_window = e.op == Op::opaque && e.name == "over";
    const bool aggregates = e.op == Op::call && &e != windowed_ && builtin(e.name) == Builtin::aggregate;
    if (e.op == Op::call && is_stored(e)) {
      e.op = Op::opaque;
      e.name = "stored";
    }
    NameScope inside = scope;
    if (is_window) {
      scope.block->has_window = true;
      inside.aliases = Aliases::all;
      windowed_ = e.operands.front();
    }
    if (aggregates) scope.block->calls_aggregate = scope.block->may_aggregate = true;
    open_aggregates_ += aggregates ? 1 : 0;
    for (Expression* operand : e.operands) resolve(operand, inside);
    open_aggregates_ -= aggregates ? 1 : 0;
    --depth_;
  }

  bool is_stored(const Expression& call) const {
    const std::vector<Token>& tokens = text_of(call).tokens;
    return (call.tokens.size() > 1 && tokens[call.tokens.first + 1].text == ".") ||
           catalog_.routine(schema_, call.name, Routine::Type::function) != nullptr;
  }

  /// Whether the names before a column's name or a star, if there are any, are the item's.
  Likeness qualifies(const Expression& name, const FromItem& item) const {
    if (name.tokens.size() < 3) return Likeness::same;
    const Scan& text = text_of(name);
    const auto part = [&](std::size_t back) {
      return name_value(text.tokens[name.tokens.end - back], text.dialect);
    };
    const std::string alias = part(3);
    if (!same_word(alias, item.alias))
      return is_ascii(alias) && is_ascii(item.alias) ? Likeness::different : Likeness::maybe;
    const bool exact = (alias == item.alias || (catalog_.folds_names() && is_ascii(alias))) &&
                       (name.tokens.size() < 5 || part(5) == item.name.schema || item.name.name.empty());
    return exact ? Likeness::same : Likeness::maybe;
  }

  /// The servers fold case and perhaps accents in the names of columns.
  Likeness likeness(const Expression& name, std::string_view other) const {
    const bool plain = is_ascii(name.name) && is_ascii(other);
    if (same_word(name.name, other) && !other.empty() &&
        (plain || text_of(name).dialect.encoding == Encoding::utf8))
      return Likeness::same;
    return plain && !other.empty() && !same_word(name.name, "_rowid") ? Likeness::different : Likeness::maybe;
  }

  Meanings columns_named(const Expression& name, const NameScope& scope) const {
    Meanings found;
    for (std::size_t i = scope.visible.first; i < scope.visible.end; ++i) {
      const FromItem& item = *scope.block->from[i];
      const Likeness of_item = qualifies(name, item);
      if (of_item == Likeness::different) continue;
      found.unlisted = found.unlisted || item.in_doubt;
      for (std::size_t index = 0; index < item.width(); ++index) {
        const Meaning column{&item, nullptr, index};
        const Likeness both = std::min(of_item, likeness(name, column_name(item, index)));
        if (both == Likeness::different || (name.tokens.size() < 3 && merged_away_.contains(column)))
          continue;
        (both == Likeness::same ? found.same : found.maybe).push_back(column);
      }
    }
    return found;
  }

  Meanings outputs_named(const Expression& name, QueryBlock& block) const {
    Meanings found;
    // An output without a name goes by its text, which only a string in it can make a plain word.
    const bool is_word =
        std::ranges::all_of(
            name.name,
            [](char c) { return c == '_' || is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'z'); }) &&
        !name.name.empty() && !is_digit(name.name.front());
    for (std::size_t i = 0; i < block.outputs.size() && name.tokens.size() < 3; ++i) {
      const SelectItem& output = block.outputs[i];
      const Expression& value = *output.value;
      const Token::Kind last = text_of(value).tokens[output.tokens.end - 1].kind;
      const bool by_text = (value.op == Op::call && value.name != "name_const") || value.op >= Op::subquery ||
                           last == Token::Kind::number || last == Token::Kind::parameter;
      if (output.name.empty() && is_word && by_text && last != Token::Kind::string) continue;
      if (const Likeness like = likeness(name, output.name); like != Likeness::different)
        (like == Likeness::same ? found.same : found.maybe).push_back({nullptr, &block, i});
    }
    return found;
  }

  /// An item of ORDER BY that is only a name means an output before it means a column.
  bool resolve_alias(Expression& name, QueryBlock& block) {
    if (name.op != Op::column) return false;
    const Meanings outputs = outputs_named(name, block);
    if (outputs.same.size() != 1 || !outputs.maybe.empty()) return false;
    name.op = Op::output;
    name.query = &block;
    name.index = outputs.same.front().index;
    return true;
  }

  void resolve_name(Expression& name, const NameScope& innermost) {
    std::vector<Meaning> found;
    bool sure = true;
    for (const NameScope* scope = &innermost; scope != nullptr; scope = scope->outer) {
      const Meanings columns = columns_named(name, *scope);
      const std::size_t before = found.size();
      found.insert(found.end(), columns.same.begin(), columns.same.end());
      // If another item has the column too, the server refuses the name, unless a join merged the two.
      const bool settles =
          !columns.same.empty() && (name.tokens.size() >= 3 || !merging_.contains(scope->block));
      if (!settles) {
        found.insert(found.end(), columns.maybe.begin(), columns.maybe.end());
        sure = sure && columns.maybe.empty() && !columns.unlisted;
      }
      if (scope->aliases == Aliases::all ||
          (scope->aliases == Aliases::in_subqueries && scope != &innermost)) {
        const Meanings outputs = outputs_named(name, *scope->block);
        found.insert(found.end(), outputs.maybe.begin(), outputs.maybe.end());
        sure = sure && outputs.maybe.empty();
        for (const Meaning& output : outputs.same) {
          const Expression& value = *output.block->outputs[output.index].value;
          if (std::ranges::count(columns.same, Meaning{value.from, nullptr, value.index}) == 0)
            found.push_back(output);
        }
      }
      // An aggregate of an outer block's columns is that block's.
      if (open_aggregates_ > 0 && (found.size() > before || columns.unlisted))
        scope->block->may_aggregate = true;
      if (!columns.same.empty() && !scope->porous) break;
    }
    if (found.size() == 1 && sure) {
      name.op = found.front().from != nullptr ? Op::column : Op::output;
      name.from = found.front().from;
      name.query = found.front().block;
      name.index = found.front().index;
    } else if (!found.empty() && has_room()) {
      for (const Meaning& meaning : found) name.operands.push_back(node(meaning, name));
      name.op = Op::opaque;
      name.name.clear();
    }
  }

  Tree& tree_;
  const Scan& scan_;
  std::string_view schema_;
  const Catalog& catalog_;
  const std::size_t most_nodes_;
  std::set<const QueryBlock*> done_, merging_;
  std::set<const View*> open_views_;
  std::set<Meaning> merged_away_;
  const Expression* windowed_ = nullptr;  ///< The last call that had OVER after it.
  std::size_t depth_ = 0, open_aggregates_ = 0;
};

}  // namespace

void resolve(Tree& tree, const Scan& scan, std::string_view schema, const Catalog& catalog) {
  Resolver(tree, scan, schema, catalog).run();
}

}  // namespace rowstash::sql
