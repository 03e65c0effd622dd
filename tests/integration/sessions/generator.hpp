// Chooses the steps of one round from its seed.
#pragma once

#include <deque>
#include <functional>

#include "holdings.hpp"
#include "integration/precision/dice.hpp"
#include "statements.hpp"

namespace rowstash::test {

/// Each round draws on a few topics only. So statements repeat, and those of one topic meet each other.
class Generator {
 public:
  Generator(std::uint64_t seed, Flavor flavor);

  std::size_t length() const { return length_; }
  /// Gives a step that `holdings` allows.
  Step next(const Holdings& holdings);

 private:
  /// Adds one step or several to what the current client is going to do.
  using Plan = std::function<void()>;

  void choose_plans();
  void offer(std::size_t weight, const Plan& plan) { plans_.insert(plans_.end(), weight, plan); }
  Forms some_of(const Forms& forms, std::size_t percent);
  std::string value_of(char placeholder);
  std::string filled(std::string text);

  Step& add(Action action, Effects effects = 0);
  Step& add(const Form& form, Action action = Action::query);
  void add_login(Action action);
  void add_release(const Holding& holding);
  void add_work();
  void add_atomic_block();
  void add_writing_transaction();
  void add_xa_transaction();
  void add_statement_use(const Holding& holding);
  void add_racing_kill();
  void add_departure();
  void cut_off(Step& step);
  void maybe_interrupt(Step& step);

  Dice dice_;
  Flavor flavor_;
  std::uint64_t seed_;
  std::size_t length_, clients_, client_ = 0, xa_count_ = 0;
  std::size_t interrupted_percent_ = 0, pauses_left_ = 0;
  std::optional<std::size_t> cursor_slot_;
  bool mixes_drivers_;
  Step driver_;  ///< The login that the round's clients have in common.
  Forms preamble_, reads_, preparable_;
  std::vector<Plan> plans_;
  const Holdings* holdings_ = nullptr;
  std::array<std::deque<Step>, client_count> planned_;
  std::array<std::map<std::size_t, Form>, client_count> prepared_;
};

}  // namespace rowstash::test
