// What the server has vouched for. A form is the statements of one account, under the same settings, that
// differ only in the values which pick their rows.
#pragma once

#include <array>
#include <mutex>

#include "cache/entry.hpp"
#include "cache/recent.hpp"
#include "rows/plan.hpp"

namespace rowstash::rows {

struct Head;
/// For a result without rows, and for one with. Null until the server has given it.
using Heads = std::array<std::shared_ptr<const Head>, 2>;

/// Adds what tells the statement's form from others of its account and settings.
void put_form(std::string& key, const Plan& plan, const sql::Scan& scan,
              std::span<const wire::Parameter> parameters);

/// Thread-safe.
class Form {
 public:
  /// So many computed results must have been the server's, before one is served.
  static constexpr unsigned matches_needed = 2;
  /// After that, one in so many is still checked.
  static constexpr unsigned between_checks = 128;
  /// A form that the server has contradicted is not computed for this long.
  static constexpr std::chrono::hours rest{1};

  explicit Form(bool has_steady_columns) : is_steady_(has_steady_columns) {}

  struct Standing {
    Heads heads;
    std::array<bool, 2> is_trusted{};   ///< Like `heads`.
    cache::Moment vouched;              ///< Before the server last answered such a read for the account.
    std::chrono::microseconds cost{0};  ///< What that usually takes.
    std::size_t most_steps = 0;         ///< Those that take about as long.
    std::size_t last_steps = 0;         ///< Of the last try, if that gave a result.
    bool is_stopped = false;
    bool is_worth_trying = true;
  };
  /// Each call counts as a read.
  Standing standing(cache::Time now);
  /// Whether this result, which is trusted, is one of those that are checked.
  bool takes_check();

  /// The server has given this. `has_stood`: no definition or privilege has changed since `vouched`.
  void on_answer(const cache::Entry& answer, bool has_stood);
  void on_try(bool gave_result, std::size_t steps);
  void on_match(bool has_rows);
  void stop(cache::Time now);

 private:
  const bool is_steady_;
  std::mutex mutex_;
  Heads heads_;
  std::array<unsigned, 2> matches_{};
  cache::Moment vouched_;
  std::chrono::microseconds cost_{0}, highest_cost_{0};
  std::size_t last_steps_ = 0, wasted_steps_ = 0;
  unsigned reads_ = 0, unchecked_ = 0;
  cache::Time stopped_until_;
};

/// Thread-safe. It forgets the forms that were used longest ago.
class Forms {
 public:
  static constexpr std::size_t most_bytes = 16 << 20;

  std::shared_ptr<Form> find(const std::string& key, const Plan& plan);

 private:
  struct Kept {
    std::shared_ptr<Form> form;
    std::size_t bytes = 0;
  };

  cache::Recent<Kept> kept_{most_bytes / 2, [](const Kept& kept) { return kept.bytes; }};
};

}  // namespace rowstash::rows
