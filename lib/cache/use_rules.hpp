// The six rules by which a change to a row is harmless to one use of its table.
#pragma once

#include "cache/evaluator.hpp"
#include "cache/second_look.hpp"
#include "cache/shown_values.hpp"

namespace rowstash::cache {

class UseRules {
 public:
  /// It borrows both. `use` is a position in the footprint.
  UseRules(const BoundRead& read, const Entry& entry, std::size_t use);

  /// What keeps the change from being harmless, if anything does.
  std::optional<Culprit> objection(const PastRow& row);
  /// After an objection: a query whose answer may lift it, or nothing.
  const std::string& helpful_probe() const { return helpful_probe_; }
  /// When the probe ended by whose answer some change has been found harmless, if there is one. That holds
  /// only if every change to the near side up to then is harmless too.
  std::optional<Time> relies_on_probe() const { return relies_on_probe_; }
  /// Whether some change has been found harmless that would not be harmless to undo.
  bool goes_only_forward() const { return goes_only_forward_; }
  /// About how long it has taken so far.
  std::chrono::nanoseconds spent() const;

 private:
  using Obstacle = Culprit::Obstacle;
  struct Bound {
    std::size_t column = 0;
    bool descending = false;
    sql::Value value;
  };

  bool changed_any(const std::vector<bool>& columns) const;
  std::optional<Obstacle> obstacle_of(std::span<const ImageCell> image);
  bool has_refused_date();
  std::vector<Bound> last_sort_keys();
  bool sorts_after_the_result();
  bool key_is_not_shown();
  bool has_no_partner();
  bool is_further_partner();
  sql::Value probed_constant(const sql::Expression& source);

  const BoundRead& read_;
  const Entry& entry_;
  const std::size_t position_;
  const sql::TableUse& use_;
  ImageRow row_;
  Evaluator evaluator_;
  RowImages images_;
  const sql::Predicate* undecided_ = nullptr;
  std::string helpful_probe_, constant_probe_, near_probe_;
  std::optional<Time> relies_on_probe_;
  bool goes_only_forward_ = false;
  std::size_t cells_read_ = 0;

  // These are made when they are first needed.
  std::optional<bool> columns_only_;
  std::optional<std::vector<Bound>> last_;  ///< Empty if the rule of the limit does not hold.
  std::vector<ShownKeys> shown_keys_;
  std::optional<const Probed*> near_answer_;
  std::optional<ShownKeys> near_values_;
};

}  // namespace rowstash::cache
