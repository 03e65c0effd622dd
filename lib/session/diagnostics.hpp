// Keeps FOUND_ROWS(), ROW_COUNT() and SHOW WARNINGS right, although the server never saw a hit.
#pragma once

#include "session/shapes.hpp"
#include "wire/reply_tracker.hpp"
#include "wire/result_set.hpp"

namespace rowstash::session {

class Diagnostics {
 public:
  /// What the server must run before a statement, with the replies thrown away.
  struct CatchUp {
    std::vector<std::string> commands;  ///< Skipped ones, as the client sent them.
    std::string sql;                    ///< Or this, which only sets FOUND_ROWS() or ROW_COUNT().
  };

  explicit Diagnostics(sql::Flavor flavor) : flavor_(flavor) {}

  void on_hit(std::string_view command, const Shape& shape, const wire::ResultSet& result);
  /// A write of at most one row was answered by the proxy.
  void on_accepted(std::uint64_t affected_rows);
  /// The probe has replaced FOUND_ROWS(), which was this.
  void on_probe(std::uint64_t found_rows);
  /// `forced`: the last hit must be run for a reason of the caller's.
  CatchUp before(const sql::Analysis& statement, bool forced);
  void after(const Shape& shape, const wire::Outcome& outcome);

  /// Whether a skipped command executes this prepared statement, which must then stay open.
  bool needs_statement(std::uint32_t id) const;

 private:
  bool must_replay_before(const sql::Analysis& statement) const;
  CatchUp replay();

  /// How far the server is behind.
  enum class Owed : std::uint8_t {
    nothing,
    found_rows,  ///< Other statements have come since the hit, and replaced the rest.
    everything,
  };

  sql::Flavor flavor_;
  Owed owed_ = Owed::nothing;
  std::string read_;                         ///< The last hit.
  std::string follow_up_;                    ///< A SELECT FOUND_ROWS() that hit after it.
  std::optional<std::uint64_t> found_rows_;  ///< Unless only the server can tell.
  std::optional<std::uint64_t> row_count_;   ///< Of the last statement, if the proxy accepted it.
  bool counts_rows_ = false;
  bool hit_had_warnings_ = false;
  bool server_has_warnings_ = false;
};

}  // namespace rowstash::session
