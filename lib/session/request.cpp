#include "session/request.hpp"

#include "session/written_in.hpp"
#include "sql/text.hpp"

namespace rowstash::session {

// Only a statement that is its own key can hit without being read, so mere white space stays in.
std::string_view Request::key_text() const {
  constexpr std::string_view space = " \t\r\n";
  const std::size_t first = scan.text.find_first_not_of(space);
  const bool lost_comments =
      first != std::string_view::npos && scan.text.find_last_not_of(space) - first >= scan.trimmed.size();
  return lost_comments ? scan.trimmed : scan.text;
}

bool Request::starts_with(std::string_view first, std::string_view second) const {
  const auto is = [&](std::size_t at, std::string_view words) {
    return words.empty() || (at < scan.tokens.size() && sql::among(scan.tokens[at].text, words));
  };
  return is_statement() && is(0, first) && is(1, second) && is_one_statement(scan);
}

void Request::release_payload() {
  payload = text = {};
  parameters.clear();
  sql::scan({}, sql::Dialect(scan.dialect), scan);
}

void Request::trim() {
  constexpr std::size_t kept_tokens = 128;
  constexpr std::size_t kept_bytes = 2048;
  if (scan.tokens.capacity() > kept_tokens || scan.shape.capacity() > kept_bytes) {
    sql::Scan small;
    std::swap(scan, small);
  }
  if (parameters.capacity() > kept_tokens) parameters = std::vector<wire::Parameter>();
}

}  // namespace rowstash::session
