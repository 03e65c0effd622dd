#include "step.hpp"

#include <array>

namespace rowstash::test {

std::string name_of(Action action) {
  static constexpr std::array names{"query",        "connect", "change_user", "reset",      "init_db",
                                    "ping",         "prepare", "execute",     "fetch",      "reset_statement",
                                    "close",        "quit",    "deadlock",    "set_global", "pause",
                                    "compare_locks"};
  return names.at(static_cast<std::size_t>(action));
}

std::string describe(const Step& step) {
  static constexpr std::array mishaps{"", "racing KILL QUERY", "KILL QUERY", "KILL", "FIN", "RST"};
  std::string line = step.has_client() ? std::string{static_cast<char>('a' + step.client), ':'} : "-:";
  if (step.action != Action::query) line += " ." + name_of(step.action);
  if (step.action >= Action::prepare && step.action <= Action::close)
    line += " #" + std::to_string(step.slot);
  if (!step.text.empty()) line += ' ' + step.text;
  if (step.action == Action::connect || step.action == Action::change_user)
    line += " collation=" + std::to_string(step.collation);
  if (step.tracks) line += " SESSION_TRACK";
  if (step.omits_eof) line += " DEPRECATE_EOF";
  if (step.cursor) line += " (with a cursor)";
  if (step.long_data) line += " (as long data)";
  if (step.omits_types) line += " (types only if new)";
  if (step.mishap == Mishap::none) return line;
  line += std::string("   <- ") + mishaps.at(static_cast<std::size_t>(step.mishap));
  if (step.mishap == Mishap::racing_kill_query)
    line += std::string(" from ") + static_cast<char>('a' + step.killer);
  if (step.held_packet == 0) return line + " at once";
  return line + " while it waits for the pool, or for packet " + std::to_string(step.held_packet);
}

}  // namespace rowstash::test
