// One thing that a client, or somebody beside it, does.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rowstash::test {

inline constexpr std::size_t client_count = 4;

enum class Action : std::uint8_t {
  query,
  connect,
  change_user,
  reset,
  init_db,
  ping,
  prepare,
  execute,
  fetch,
  reset_statement,
  close,
  quit,
  deadlock,  ///< The client locks a row, and then asks for one whose holder waits for that row.
  // The rest need no client.
  set_global,
  pause,
  compare_locks,
};

/// What befalls a client while its command is under way.
enum class Mishap : std::uint8_t {
  none,
  racing_kill_query,  ///< It is sent as the wait ends, to land between two waits or inside the server.
  kill_query,
  kill,
  fin,
  rst,
};

/// What a statement may do to its session, as bits.
using Effects = std::uint32_t;
namespace effect {
inline constexpr Effects tableless = 1U << 0;  ///< It begins no transaction, even with autocommit off.
inline constexpr Effects begins = 1U << 1;
inline constexpr Effects ends = 1U << 2;
inline constexpr Effects shapes_next_transaction = 1U << 3;
inline constexpr Effects autocommit_on = 1U << 4;
inline constexpr Effects autocommit_off = 1U << 5;
inline constexpr Effects locks_tables = 1U << 6;
inline constexpr Effects unlocks_tables = 1U << 7;
inline constexpr Effects takes_own_name = 1U << 8;
inline constexpr Effects frees_own_name = 1U << 9;
inline constexpr Effects takes_shared_name = 1U << 10;
inline constexpr Effects frees_all_names = 1U << 11;
inline constexpr Effects makes_temporary = 1U << 12;
inline constexpr Effects drops_temporaries = 1U << 13;
inline constexpr Effects ties_until_reset = 1U << 14;
inline constexpr Effects serializable = 1U << 15;
inline constexpr Effects reads_others = 1U << 16;  ///< It reads rows that other clients write.
inline constexpr Effects ddl = 1U << 17;
inline constexpr Effects several_replies = 1U << 18;
inline constexpr Effects appends = 1U
                                   << 19;  ///< It inserts at the end of a table that all clients insert into.
inline constexpr Effects rolls_back_partly = 1U << 20;
inline constexpr Effects shows_catalog = 1U << 21;
inline constexpr Effects outlasts_reset = 1U << 22;
}  // namespace effect

struct Step {
  Action action = Action::query;
  std::size_t client = 0;
  std::string text;  ///< SQL, a schema, or a parameter's value.
  std::string form;  ///< What steps of this kind have in common, for a summary.
  Effects effects = 0;

  unsigned collation = 45;  ///< For a login.
  bool tracks = false, omits_eof = false;

  std::size_t slot = 0;  ///< Which of the client's prepared statements.
  bool cursor = false, long_data = false, omits_types = false;

  Mishap mishap = Mishap::none;
  std::size_t killer = 0;  ///< The client that sends a racing KILL QUERY. An admin sends the other kills.
  /// The mishap comes while this packet to the server is held back, counting from 1. With 0 it comes at once,
  /// except that a racing KILL QUERY then comes while the proxy waits for Redis, if there is one.
  std::size_t held_packet = 0;

  bool has_client() const { return action < Action::set_global; }
  bool disconnects() const { return action == Action::quit || mishap > Mishap::kill_query; }
};

using Steps = std::vector<Step>;

/// One line, such as "a: COMMIT".
std::string describe(const Step& step);
std::string name_of(Action action);

}  // namespace rowstash::test
