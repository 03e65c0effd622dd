#include "session/holdings.hpp"

#include "session/variables.hpp"

namespace rowstash::session {

void Holdings::after(const sql::Analysis& statement, const Request& request, bool succeeded,
                     const sql::ServerFacts& facts, std::optional<Doubted> doubted) {
  temporary.after(statement, succeeded);
  locks.after(statement, request, succeeded);
  if (statement.has(sql::opaque)) named.clear();
  note_seen(statement, facts);
  if (!doubted) return note_unseen(statement);

  const auto same = std::ranges::find_if(doubted_, [&](const Doubted& one) {
    return one.shape == doubted->shape && one.source.schema == doubted->source.schema &&
           one.source.dialect == doubted->source.dialect;
  });
  std::size_t bytes = doubted->source.text.size();
  for (const Doubted& one : doubted_) bytes += one.source.text.size();
  if (same != doubted_.end())
    same->is_witnessed = same->is_witnessed && doubted->is_witnessed;
  else if (doubted_.size() < max_doubted && bytes <= max_text && !doubted->source.text.empty())
    doubted_.push_back(std::move(*doubted));
  else if (!doubted->is_witnessed)
    tie_for_good(Tie::opaque);
}

// A name that the server has no variable for is a local one of stored code, or else an error.
void Holdings::note_seen(const sql::Analysis& statement, const sql::ServerFacts& facts) {
  if (statement.has(sql::opaque)) tie_for_good(Tie::opaque);
  if (statement.uses(sql::sets_variables)) tie_for_good(Tie::variables);
  if (statement.uses(sql::opens_handle) || statement.kind == sql::Kind::prepare)
    tie_for_good(Tie::statements);
  if (statement.has(sql::changes_settings)) {
    for (const std::string& name : statement.set_variables)
      if (facts.has_variable(name) && !is_carried(name)) tie_for_good(Tie::settings);
  }
  made_temporary_ = made_temporary_ || !statement.temporary_created.empty();
}

void Holdings::note_unseen(const sql::Analysis& statement) {
  if (statement.runs_unseen()) tie_for_good(Tie::opaque);
  if (statement.uses(sql::leaves_unknown) && statement.has(sql::changes_settings) && !statement.runs_unseen())
    tie_until_closed();
  if (statement.uses(sql::leaves_unknown)) tie_for_good(Tie::opaque);
  made_temporary_ = made_temporary_ || statement.has(sql::hides_tables);
}

Tie Holdings::tie() const {
  if (lasting_ != Tie::none) return lasting_;
  if (locks.any()) return Tie::locks;
  if (made_temporary_ && !temporary.none()) return Tie::temporary_tables;
  return has_doubts() ? Tie::catalog : Tie::none;
}

std::vector<ShapePtr> Holdings::resolve_doubts(Shapes& shapes, const sql::ServerFacts& facts) {
  std::vector<ShapePtr> explained;
  if (!shapes.catalog()) return explained;
  const bool is_loaded = shapes.catalog()->doubts().objects.empty();
  sql::Scan scan;
  std::erase_if(doubted_, [&](const Doubted& doubted) {
    sql::scan(doubted.source.text, doubted.source.dialect, scan);
    const ShapePtr shape = shapes.find(scan, doubted.source.schema);
    const sql::Analysis& statement = shape->analysis;
    // What a loaded catalog lacks is gone, or is not known to it, so only the server's tracker can tell.
    if (statement.rests_on_doubt && is_loaded && !doubted.is_witnessed) tie_for_good(Tie::opaque);
    if (statement.rests_on_doubt) return is_loaded;
    note_seen(statement, facts);
    note_unseen(statement);
    if (statement.has(sql::hides_tables) || statement.temporary_created.size() != doubted.temporary_created)
      temporary.doubt_all();
    if (statement.has(sql::locks_tables | sql::takes_named_lock)) tie_for_good(Tie::locks);
    explained.push_back(shape);
    return true;
  });
  return explained;
}

}  // namespace rowstash::session
