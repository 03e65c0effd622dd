// Seeded choices.
#pragma once

#include <random>
#include <string>
#include <vector>

namespace rowstash::test {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  std::uint64_t seed() { return random_(); }
  std::size_t below(std::size_t count) { return random_() % count; }
  /// From 1 to `most`.
  std::size_t roll(std::size_t most) { return 1 + below(most); }
  bool percent(std::size_t share) { return below(100) < share; }
  template <typename T>
  const T& among(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }
  std::string word(std::initializer_list<const char*> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 random_;
};

}  // namespace rowstash::test
