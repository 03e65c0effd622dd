// What a read has left on its connection, as far as its result does not tell.
#pragma once

#include "cache/found_rows.hpp"
#include "engine/examiner.hpp"

namespace rowstash::engine {

class DiagnosticQueries {
 public:
  DiagnosticQueries(Examiner& examiner, std::uint64_t rows, std::uint16_t warnings)
      : rows_(rows), has_warnings_(warnings != 0) {
    const Read& read = examiner.read();
    if (read.shape->analysis.found_rows_differs)
      rows_not_sent_ = cache::rows_not_sent(examiner.review().read(), rows, read.settings->limits_selects);
    if (has_warnings_) queries_.emplace_back("SHOW WARNINGS");
    if (!rows_not_sent_) queries_.emplace_back("SELECT FOUND_ROWS() LIMIT 1");
  }

  /// Each replaces what the later ones do not ask for.
  const std::vector<std::string_view>& queries() const { return queries_; }
  /// Nothing if one of their answers is missing.
  std::optional<cache::Diagnostics> from(std::span<std::optional<wire::ResultSet>> answers) const {
    if (!std::ranges::all_of(answers, [](const auto& answer) { return answer.has_value(); }))
      return std::nullopt;
    cache::Diagnostics found{rows_not_sent_
                                 ? *rows_not_sent_
                                 : session::count_in(session::first_row(*answers.back()).at(0)) - rows_};
    if (has_warnings_) found.warnings = std::make_shared<const wire::ResultSet>(std::move(*answers.front()));
    return found;
  }

 private:
  const std::uint64_t rows_;
  const bool has_warnings_;
  std::optional<std::uint64_t> rows_not_sent_ = 0;  ///< Nothing if the server has to be asked.
  std::vector<std::string_view> queries_;
};

}  // namespace rowstash::engine
