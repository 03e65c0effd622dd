#include "session/locks.hpp"

#include "sql/tree.hpp"

namespace rowstash::session {
namespace {

using Op = sql::Expression::Op;

bool calls(const sql::Expression& node, std::string_view function) {
  return node.op == Op::call && node.name == function;
}

/// Of a call whose first argument is a string or a parameter.
std::optional<std::string> lock_name(const sql::Expression& call, const Request& request) {
  if (call.operands.empty() || call.operands[0]->op != Op::literal || call.text != nullptr)
    return std::nullopt;
  const auto& tokens = request.scan.tokens;
  const std::size_t at = call.operands[0]->tokens.first;
  if (at >= tokens.size()) return std::nullopt;
  if (tokens[at].kind == sql::Token::Kind::string) return sql::string_value(tokens[at], request.scan.dialect);
  const std::size_t number = request.scan.parameters_before(at);
  if (tokens[at].kind != sql::Token::Kind::parameter || !request.has_key ||
      number >= request.parameters.size())
    return std::nullopt;
  return std::string(request.parameters[number].bytes);
}

/// The query, if the statement is one that makes each of its calls at most once, and runs no stored code.
const sql::QueryBlock* one_row_query(const sql::Analysis& statement) {
  const sql::Tree* tree = statement.tree.get();
  const bool plain = tree != nullptr && tree->verb == sql::Tree::Verb::select && tree->from_items.empty() &&
                     tree->blocks.size() == 1 && !tree->lost_tables && statement.objects.empty();
  return plain && !statement.has(sql::opaque) ? tree->root : nullptr;
}

}  // namespace

void Locks::after(const sql::Analysis& statement, const Request& request, bool succeeded) {
  if (succeeded && statement.has(sql::unlocks_tables)) tables_ = false;
  if (statement.has(sql::locks_tables)) tables_ = true;
  if (statement.has(sql::takes_named_lock) || statement.kind == sql::Kind::get_lock)
    note_taken(statement, request);
  else if (succeeded && named())
    note_released(statement, request);
}

void Locks::note_taken(const sql::Analysis& statement, const Request& request) {
  const auto take = [this](std::optional<std::string> name) {
    if (name && named_.size() < max_names)
      named_.insert(std::move(*name));
    else
      unnamed_ = true;
  };
  if (statement.kind == sql::Kind::get_lock) return take(sql::operand(request.scan, statement.kind).name);
  if (one_row_query(statement) == nullptr) return take(std::nullopt);
  for (const sql::Expression& node : statement.tree->expressions) {
    if (calls(node, "get_lock")) take(lock_name(node, request));
    if (calls(node, "benchmark")) take(std::nullopt);
  }
}

// Only a call that is a column by itself is sure to have been made.
void Locks::note_released(const sql::Analysis& statement, const Request& request) {
  const auto release = [this](const std::optional<std::string>& name) {
    if (const auto held = name ? named_.find(*name) : named_.end(); held != named_.end()) named_.erase(held);
  };
  if (statement.kind == sql::Kind::release_lock)
    return release(sql::operand(request.scan, statement.kind).name);
  if (statement.kind == sql::Kind::release_all_locks) {
    named_.clear();
    unnamed_ = false;
  }
  const sql::QueryBlock* query = one_row_query(statement);
  if (query == nullptr || query->where != nullptr || query->limit != nullptr || !query->row_by_row()) return;
  for (const sql::SelectItem& item : query->items)
    if (calls(*item.value, "release_lock")) release(lock_name(*item.value, request));
}

}  // namespace rowstash::session
