#include "session/shapes.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "cache/definition_tags.hpp"
#include "policy/rules.hpp"
#include "session/written_in.hpp"
#include "sql/covering.hpp"
#include "sql/footprint.hpp"
#include "sql/text.hpp"

namespace rowstash::session {
namespace {

bool has_word(const sql::Scan& scan, std::initializer_list<std::string_view> words) {
  return std::any_of(scan.tokens.begin(), scan.tokens.end(), [&](const sql::Token& token) {
    return token.kind == sql::Token::Kind::word && std::any_of(words.begin(), words.end(), [&](auto word) {
             return word.size() == token.text.size() && boost::iequals(word, token.text);
           });
  });
}

std::size_t bytes_of(const Shape& shape, const sql::Scan& scan) {
  const sql::Analysis& analysis = shape.analysis;
  return scan.shape.size() + shape.name->text.size() +
         (analysis.tree != nullptr ? analysis.tree->bytes() : 0) +
         (analysis.footprint != nullptr ? analysis.footprint->bytes() : 0);
}

}  // namespace

void ShapeCounts::add_misses(const Cause& cause) {
  misses += cause.misses;
  const auto known = std::ranges::find_if(causes, [&](const Cause& one) { return one.is_like(cause); });
  if (known == causes.end())
    causes.push_back(cause);
  else
    known->misses += cause.misses;
}

std::uint64_t ShapeCounts::misses_for(std::string_view code) const {
  std::uint64_t count = 0;
  for (const Cause& cause : causes) count += cause.code == code ? cause.misses : 0;
  return count;
}

void ShapeCounts::add(const ShapeCounts& more) {
  for (const auto count :
       {&ShapeCounts::hits, &ShapeCounts::others, &ShapeCounts::would_hit, &ShapeCounts::needless})
    this->*count += more.*count;
  for (const auto time : {&ShapeCounts::saved, &ShapeCounts::would_save, &ShapeCounts::spent})
    this->*time += more.*time;
  for (const Cause& cause : more.causes) add_misses(cause);
}

// Counts that were forgotten in between may have begun again.
void ShapeCounts::subtract(const ShapeCounts& earlier) {
  const auto take = [](auto& now, auto before) { now -= std::min(now, before); };
  for (const auto count :
       {&ShapeCounts::hits, &ShapeCounts::others, &ShapeCounts::would_hit, &ShapeCounts::needless})
    take(this->*count, earlier.*count);
  for (const auto time : {&ShapeCounts::saved, &ShapeCounts::would_save, &ShapeCounts::spent})
    take(this->*time, earlier.*time);
  misses = 0;
  for (Cause cause : std::exchange(causes, {})) {
    for (const Cause& before : earlier.causes)
      if (before.is_like(cause)) take(cause.misses, before.misses);
    if (cause.misses != 0) add_misses(cause);
  }
}

void Shapes::set_catalog(sql::CatalogPtr catalog, std::uint64_t version) {
  catalog_ = std::move(catalog);
  catalog_version_ = version;
}

ShapePtr Shapes::find(const sql::Scan& scan, std::string_view schema) {
  if (scan.shape.size() > max_shape_size) {
    ShapePtr shape = analyze(scan, schema);
    std::erase_if(too_long_, [](const auto& each) { return each.expired(); });
    too_long_.push_back(shape);
    return shape;
  }
  key_.assign(schema).append(1, '\0').append(scan.shape);
  for (auto [slot, end] = slots_.equal_range(key_); slot != end; ++slot) {
    if (slot->second.dialect != scan.dialect) continue;
    ShapePtr& shape = slot->second.shape;
    if (shape->catalog_version != catalog_version_ || !shape->analysis.writes.accounts.empty()) {
      const ShapePtr old = std::exchange(shape, analyze(scan, schema));
      std::swap(shape->counts, old->counts);
      std::swap(shape->timings, old->timings);
      shape->work = old->work;
      bytes_ -= std::exchange(slot->second.bytes, bytes_of(*shape, scan));
      bytes_ += slot->second.bytes;
    }
    shape->used = true;
    return shape;
  }
  if (slots_.size() >= max_shapes || bytes_ >= max_bytes) make_room();
  ShapePtr shape = analyze(scan, schema);
  shape->used = false;
  const std::size_t bytes = bytes_of(*shape, scan);
  bytes_ += bytes;
  return slots_.emplace(key_, Slot{scan.dialect, std::move(shape), bytes})->second.shape;
}

ShapePtr Shapes::analyze(const sql::Scan& scan, std::string_view schema) const {
  const auto forget = [keep = std::weak_ptr(keep_)](const Shape* gone) {
    if (const auto keeper = keep.lock(); keeper && *keeper) (*keeper)(*gone);
    delete gone;
  };
  ShapePtr shape(new Shape(sql::analyze(scan, schema, catalog_.get())), forget);
  const sql::Analysis& analysis = shape->analysis;
  const std::string folded = policy::fold_lists(scan.shape);
  shape->name = std::make_shared<const ShapeName>(
      ShapeName{policy::shape_id(folded), folded.substr(0, max_shape_size), std::string(schema), scan.dialect,
                analysis.tables.empty() ? analysis.named : analysis.tables, analysis.refusal});
  shape->id = policy::shape_id(scan.shape);
  shape->catalog_version = catalog_version_;
  shape->deferrable = deferrable_of(scan, analysis, catalog_.get());
  shape->shows_no_schema = schema.empty() && has_word(scan, {"database", "schema"});
  if (shape->shows_no_schema) shape->deferrable.prepares_alike = false;
  shape->may_lose_index =
      scan.dialect.server.flavor == sql::Flavor::mariadb && sql::may_use_covering_index(analysis);
  shape->names_table =
      !analysis.named.empty() && (analysis.kind != sql::Kind::select || has_word(scan, {"from", "table"}));
  if (analysis.kind == sql::Kind::select || analysis.kind == sql::Kind::found_rows) {
    shape->sets_found_rows = true;
    shape->has_scores = analysis.footprint && !analysis.footprint->scored.empty();
    if (catalog_ && analysis.footprint) shape->definition_tags = cache::definition_tags(analysis, *catalog_);
    return shape;
  }
  const bool opaque = analysis.has(sql::opaque);
  const bool uses = analysis.kind == sql::Kind::other && has_word(scan, {"use"});
  shape->sets_found_rows = has_word(scan, {"select"});
  shape->changes_schema =
      opaque || uses || (analysis.writes.defines() && has_word(scan, {"database", "schema"}));
  shape->rereads_privileges =
      opaque || uses ||
      (analysis.has(sql::changes_settings) && has_word(scan, {"set"}) && has_word(scan, {"role"}));
  const bool is_xa =
      is_one_statement(scan) && !scan.tokens.empty() && boost::iequals(scan.tokens[0].text, "xa");
  shape->runs_other_sql = analysis.kind != sql::Kind::change && analysis.kind != sql::Kind::begin && !is_xa &&
                          has_word(scan, {"call", "execute", "begin", "end"});
  // Stored code may ask for a write's ROW_COUNT() and an earlier FOUND_ROWS(), and only one can be put back.
  const bool precedes_both =
      analysis.kind == sql::Kind::change && (!catalog_ || catalog_->asks_both_counts());
  shape->may_set_found_rows = analysis.kind == sql::Kind::other &&
                              (shape->sets_found_rows || shape->runs_other_sql || !is_one_statement(scan));
  shape->needs_found_rows = precedes_both || shape->may_set_found_rows || (is_xa && has_word(scan, {"end"}));
  shape->may_undo_snapshot = shape->runs_other_sql || has_word(scan, {"rollback"});
  shape->is_savepoint = end_of_statement(scan) == 2 && is_one_statement(scan) &&
                        boost::iequals(scan.tokens[0].text, "savepoint") && sql::is_ascii(scan.text) &&
                        !scan.dialect_matters;
  shape->is_about_savepoint = shape->is_savepoint || (is_one_statement(scan) && scan.tokens.size() > 2 &&
                                                      sql::among(scan.tokens[0].text, "release rollback") &&
                                                      sql::among(scan.tokens[1].text, "savepoint to"));
  return shape;
}

// Shapes that were seen only once, or not since the last sweep, go first. Sweeping down to a half keeps
// the cost for each new shape constant.
void Shapes::make_room() {
  for (int pass = 0; pass < 2; ++pass) {
    for (auto slot = slots_.begin(); slot != slots_.end();) {
      const bool crowded = slots_.size() > max_shapes / 2 || bytes_ > max_bytes / 2;
      if (crowded && !std::exchange(slot->second.shape->used, false)) {
        bytes_ -= slot->second.bytes;
        slot = slots_.erase(slot);
      } else {
        ++slot;
      }
    }
  }
}

}  // namespace rowstash::session
