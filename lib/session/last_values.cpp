#include "session/last_values.hpp"

#include <fmt/format.h>

#include "session/transition.hpp"
#include "sql/quote.hpp"

namespace rowstash::session {

std::string LastValues::read(const sql::TableName& name) {
  return name.name.empty() ? "CAST(@@last_gtid AS BINARY)" : "LASTVAL(" + sql::quote_name(name) + ')';
}

std::string LastValues::literal(const sql::TableName& name) const {
  const auto found = literals_.find(name);
  return found != literals_.end() ? found->second : name.name.empty() ? literal_of("") : "NULL";
}

// A value that the connection had before is no sign that the client has taken one.
void LastValues::note(const sql::TableName& name, std::string_view text, LastValues& told,
                      LastValues& confirmed) {
  const bool is_number = !text.empty() && text.find_first_not_of("-0123456789") == std::string_view::npos;
  const std::string value = name.name.empty() ? literal_of(text) : is_number ? std::string(text) : "NULL";
  if (value != confirmed.literal(name)) told.literals_[name] = confirmed.literals_[name] = value;
}

// The statement may itself take a new value before it asks, so only the connection's old one is replaced.
std::vector<Replacement> LastValues::replacements(const sql::Scan& scan, const sql::Analysis& statement,
                                                  const LastValues& told, const LastValues& confirmed) {
  std::vector<Replacement> found;
  for (const sql::LastValueUse& use : statement.last_value_uses) {
    const std::string own = told.literal(use.sequence), other = confirmed.literal(use.sequence);
    if (own == other) continue;
    const std::string_view text = text_between(scan, use.first_token, use.end_token);
    found.push_back(
        {use.first_token, use.end_token, fmt::format("IF({0} <=> {1}, {2}, {0})", text, other, own)});
  }
  return found;
}

}  // namespace rowstash::session
