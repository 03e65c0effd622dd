// A connection's schema and session variables, as values that the server has given.
#pragma once

#include <chrono>

#include "cache/bound_read.hpp"
#include "cache/stamp.hpp"
#include "session/variables.hpp"

namespace rowstash::session {

enum class Isolation : std::uint8_t { read_committed, repeatable_read, other };

/// The value of each carried variable as text, in one string. For character_set_results it is the number of
/// the collation, which shows in every column's definition and in no variable.
class Values {
 public:
  /// No value holds either. The first stands for a variable that the server lacks or that was not read.
  static constexpr std::string_view absent = "\3", null = "\2";
  static constexpr char separator = '\1';

  Values() = default;
  /// One for each of carried_variables().
  explicit Values(const std::vector<std::string_view>& each);

  /// It borrows from this.
  std::vector<std::string_view> split() const;
  std::string_view of(std::string_view name) const { return split().at(*carried_index(name)); }
  /// These, with those of `other` that are in the set and not absent.
  Values with(const Values& other, const VariableSet& taken) const;
  /// Those that are absent from neither, and are not equal.
  VariableSet differing(const Values& other) const;
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// It does not change once it is made, so that connections and lessons can share it.
struct Settings {
  std::optional<cache::ServerId> server;
  std::string account;  ///< user@host, as CURRENT_USER() gives it.
  std::string roles;    ///< As CURRENT_ROLE() gives them.
  std::string schema;   ///< In UTF-8. Empty for none.
  Values values;

  // The rest follow from those, or from variables that are not carried.
  std::string sql_mode;
  std::string character_set_client, character_set_results, collation_connection;
  std::string time_zone;  ///< With the system's name for it in place of SYSTEM.
  std::string binlog_format;
  sql::Dialect dialect;
  cache::Conventions conventions;
  Isolation isolation = Isolation::other;
  bool autocommit = false;
  bool read_only = false;
  bool logs_writes = true;           ///< sql_log_bin
  bool ordinary_writes = false;      ///< It is not read-only, and AUTO_INCREMENT counts in ones.
  bool limits_selects = false;       ///< sql_select_limit is set.
  bool auto_is_null = false;         ///< IS NULL finds the row that the connection last inserted.
  bool server_may_cache = false;     ///< The server's own query cache may answer, and so pin no snapshot.
  bool reports_transaction = false;  ///< Replies carry the transaction's state or GTIDs, which a hit cannot.
  bool waits_for_cluster = false;    ///< Each read waits until this node has what the others have committed.
  bool has_init_connect = false;     ///< The server runs SQL of its own at each login.
  bool commits_plainly = false;      ///< COMMIT neither chains nor releases.
  /// MariaDB makes a table of a longer IN list, and may then give rows in the order of that.
  std::size_t longest_plain_list = SIZE_MAX;
  unsigned division_digits = 4;  ///< div_precision_increment
  std::chrono::seconds wait_timeout{0}, net_write_timeout{60};
  std::chrono::seconds idle_timeout{0};  ///< The least of wait_timeout and the limits on idle transactions.
  /// The least time after which the server would end a read that waits for a lock.
  std::chrono::microseconds read_timeout = std::chrono::microseconds::max();

  /// Of all but the schema that a result depends on: the server, the account, its roles, the capabilities and
  /// the variables that shape results.
  std::string digest;
  std::string likeness;  ///< The same, less the server.
  std::string fixed;     ///< A digest of what no SET of carried variables or change of schema can alter.
  std::string state;     ///< A digest of everything.

  std::string_view user() const { return std::string_view(account).substr(0, account.rfind('@')); }
};

using SettingsPtr = std::shared_ptr<const Settings>;

/// Whether a parameter's bytes are the same text under both. Null is for settings that are not known.
inline bool read_text_alike(const Settings* one, const Settings* other) {
  return one == other ||
         (one != nullptr && other != nullptr && one->character_set_client == other->character_set_client &&
          one->collation_connection == other->collation_connection);
}

}  // namespace rowstash::session
