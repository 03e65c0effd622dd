// Generates writes: at random, and such that only one rule of the second look finds them harmless to a read.
#pragma once

#include <functional>

#include "reads.hpp"

namespace rowstash::test {

/// One statement, or those of a transaction.
std::string random_write(Dice& dice, const Schema& schema);

inline const std::vector<std::string> rule_names = {
    "columns", "conditions",  "limit",      "shown only",    "far side",    "further partner",
    "cascade", "text search", "list order", "integer bound", "moving bound"};

struct Trial {
  /// The read, once the write has been made so many times. Only a bound or the order of a list may differ.
  std::function<SampleRead(std::size_t)> read;
  std::string write;  ///< It may find no row to change.
};

/// `rule` is an index into rule_names.
Trial trial_of(std::size_t rule, Dice& dice, const Schema& schema);

}  // namespace rowstash::test
