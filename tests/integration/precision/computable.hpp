// Generates reads of the kinds that are computed from held rows. Unlike those of ReadMaker, they may leave
// their order open, and may group and sort by anything.
#pragma once

#include "reads.hpp"

namespace rowstash::test {

/// Two makers with one `shape_seed` make the same shapes, with other constants.
class ComputableMaker {
 public:
  ComputableMaker(const Schema& schema, std::uint64_t shape_seed, std::uint64_t value_seed)
      : schema_(schema), dice_(shape_seed), values_(value_seed) {}

  SampleRead read();

 private:
  struct Use {
    const SampleTable* table;
    std::string alias;
  };
  using Uses = std::vector<Use>;

  std::string number(std::size_t most) { return constant(std::to_string(values_.roll(most))); }
  std::string column(const Uses& uses);
  std::string add_use(Uses& uses);
  std::string link(const Use& one, const Use& other);
  std::string test(const Uses& uses);
  std::string rows(Uses& uses);
  std::string value(const Uses& uses);
  std::string amount(const Uses& uses, int depth = 0);
  std::string aggregate(const Uses& uses);
  std::string figure(const Uses& uses);
  std::string limit();
  std::string listing();
  std::string summary();

  const Schema& schema_;
  Dice dice_, values_;
  std::size_t aliases_ = 0;
};

}  // namespace rowstash::test
