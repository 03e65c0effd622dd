// Generates conditions from the table of what can be evaluated, and conditions that are not on it.
#pragma once

#include <optional>

#include "schema.hpp"
#include "sql/operations.hpp"

namespace rowstash::test {

/// One name of one row of the table.
struct ListedOperation {
  const sql::Operation* row;
  std::string name;
};
const std::vector<ListedOperation>& listed_operations();

struct SampleColumn {
  std::string name;
  const SampleType* type;
};

/// The conditions have marked constants. It borrows both dice, of which `values` chooses the constants.
class ConditionMaker {
 public:
  ConditionMaker(std::vector<SampleColumn> columns, Flavor flavor, Dice& dice, Dice& values)
      : columns_(std::move(columns)), flavor_(flavor), dice_(dice), values_(values) {}

  /// Nothing if there is no column of a type that the operation takes.
  std::optional<std::string> listed(const ListedOperation& operation);
  /// One that cannot be told of any row without NULLs. It may name the table `a`, which has a column `k`.
  std::optional<std::string> unlisted();
  /// An optimizer hint that changes how conditions are evaluated.
  std::string setting_hint();

 private:
  const SampleColumn* column_of(sql::Types types, const SampleColumn* other_than = nullptr);
  std::string constant_for(const SampleColumn& column, sql::Types types = sql::types::any);
  std::string operand_for(const SampleColumn& column, sql::Types types);
  std::string sign();
  std::string comparison(const ListedOperation& operation, const SampleColumn& column);
  std::string function(const ListedOperation& operation, const SampleColumn& column);

  std::vector<SampleColumn> columns_;
  Flavor flavor_;
  Dice &dice_, &values_;
};

}  // namespace rowstash::test
