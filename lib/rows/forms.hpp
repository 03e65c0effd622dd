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

  /// What the server's description of the columns is taken to go by.
  enum class Described : std::uint8_t {
    by_text,  ///< It is known not to depend on the server's plan.
    by_plan,
    as_last,  ///< The form has one statement, which keeps its last description as any entry does.
  };
  explicit Form(Described described) : described_(described) {}

  struct Standing {
    Heads heads;
    std::array<bool, 2> is_trusted{};   ///< Like `heads`.
    cache::Moment vouched;              ///< Before the server last answered such a read for the account.
    std::chrono::microseconds cost{0};  ///< What that usually takes.
    std::size_t most_steps = 0;         ///< Those that take about as long.
    std::size_t last_steps = 0;         ///< Of the last try, if that gave a result.
    bool is_stopped = false;
    /// The server has lately described it in two ways, so each statement is a form of its own.
    bool is_split = false;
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
  const Described described_;
  std::mutex mutex_;
  Heads heads_;
  std::array<unsigned, 2> matches_{};
  cache::Moment vouched_;
  std::chrono::microseconds cost_{0}, highest_cost_{0};
  std::size_t last_steps_ = 0, wasted_steps_ = 0;
  unsigned reads_ = 0, unchecked_ = 0;
  cache::Time stopped_until_, split_until_;
};

/// Thread-safe. It forgets the forms that were used longest ago.
class Forms {
 public:
  /// For forms, and again for the statements of those that are split.
  static constexpr std::size_t most_bytes = 16 << 20;

  std::shared_ptr<Form> find(const std::string& key, const Plan& plan);
  std::shared_ptr<Form> find_statement(const std::string& entry_key, const Plan& plan);

 private:
  struct Kept {
    std::shared_ptr<Form> form;
    std::size_t bytes = 0;
  };
  using Table = cache::Recent<Kept>;

  static std::size_t bytes_of(const Kept& kept) { return kept.bytes; }
  static std::shared_ptr<Form> find_in(Table& table, const std::string& key, const Plan& plan,
                                       Form::Described described);

  Table forms_{most_bytes / 2, bytes_of}, statements_{most_bytes / 2, bytes_of};
};

}  // namespace rowstash::rows
