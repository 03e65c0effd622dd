// Keeps a client's LAST_INSERT_ID() right, from one server connection to the next.
#pragma once

#include "sql/analysis.hpp"
#include "wire/reply_tracker.hpp"

namespace rowstash::session {

/// What a client's LAST_INSERT_ID() is. The id in an OK is not the same thing: it may be one that the
/// statement gave, where LAST_INSERT_ID() stays as it was. So the value is fetched. The fetch leaves zero,
/// which no insert generates, so that the next client's insert needs nothing before it.
class InsertId {
 public:
  static constexpr std::string_view fetch = "LAST_INSERT_ID(), LAST_INSERT_ID(0)";
  /// What a server connection has, if that is known.
  using Confirmed = std::optional<std::uint64_t>;

  InsertId() = default;
  explicit InsertId(std::uint64_t value) : value_(value) {}

  /// The SQL that must run before the statement, or nothing.
  std::string owed(const sql::Analysis& statement, Confirmed confirmed) const;
  void on_paid(Confirmed& confirmed);
  void after(const sql::Analysis& statement, const wire::Outcome& outcome, Confirmed& confirmed);

  bool is_only_on_server() const { return changed_.has_value(); }
  void on_fetched(std::uint64_t value, Confirmed& confirmed);
  /// It can no longer be fetched, so the last OK has to do.
  void on_lost();

 private:
  struct Change {
    bool zero_means_none = false;  ///< The connection had zero, and not the client's value, before it.
    std::uint64_t in_ok = 0;
  };

  std::uint64_t value_ = 0;
  std::optional<Change> changed_;
};

}  // namespace rowstash::session
