// Generates reads whose rows are the same under any plan, but for their order where they do not ask for one.
#pragma once

#include <optional>

#include "conditions.hpp"

namespace rowstash::test {

struct SampleRead {
  std::string sql;
  std::optional<std::vector<Parameter>> parameters;  ///< With these it is prepared.
  bool is_ordered = false;
};

/// Marks a literal that a prepared read sends as a parameter.
std::string constant(const std::string& literal);
/// From a text with marked constants.
SampleRead make_read(const std::string& marked, bool prepared, bool is_ordered);

/// Two makers with one `shape_seed` make the same shapes, with other constants.
class ReadMaker {
 public:
  ReadMaker(const Schema& schema, std::uint64_t shape_seed, std::uint64_t value_seed)
      : schema_(schema), dice_(shape_seed), values_(value_seed) {}

  SampleRead read();
  /// Creates the view that reads know as NAME_view.
  std::string view_of(const SampleTable& table);

 private:
  /// An item of a FROM clause, which has all of a table's columns but `idle`.
  struct Source {
    const SampleTable* table;
    std::string alias, sql;
  };
  using Sources = std::vector<Source>;

  std::string literal_for(const SampleType& type);
  ConditionMaker conditions_on(const Source& source);
  std::string typed_test(const Source& source);
  std::string subquery_test(const Source& source);
  std::string condition(const Sources& sources, int depth = 0);
  std::string where(const Sources& sources);
  std::string link(const Source& left, const Source& right);
  std::string rows_of(const SampleTable& table);
  Source source();
  std::string from(Sources& sources);
  std::string column(const Sources& sources);
  std::string item(const Sources& sources);
  std::string order(const Sources& sources, std::string& items);
  std::string limit();
  std::string listing();
  std::string summary();
  std::string set_operation();
  std::string unexpired();
  std::string partnered();
  std::string side_read();

  const Schema& schema_;
  Dice dice_, values_;
  std::vector<std::string> common_tables_;
  std::size_t aliases_ = 0;
  int nesting_ = 0;
  bool is_ordered_ = false;
};

}  // namespace rowstash::test
