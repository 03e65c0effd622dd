// Why a read that is cacheable in itself went to the server.
#pragma once

#include <string_view>

namespace rowstash::session {

struct Reason {
  std::string_view code;
  std::string_view advice;
};

namespace reason {
inline constexpr Reason no_settings{"no_settings", "the connection's settings could not be read"};
inline constexpr Reason tracking{"tracking",
                                 "session_track_transaction_info is on, session_track_gtids is ALL_GTIDS, or "
                                 "statement_id is tracked; turn that off"};
inline constexpr Reason auto_is_null{
    "auto_is_null", "with sql_auto_is_null on, IS NULL depends on the last insert; turn it off"};
inline constexpr Reason temporary{"temporary_table",
                                  "a temporary table may hide one of its tables; drop or rename that"};
inline constexpr Reason locked{"holds_lock",
                               "the connection may hold LOCK TABLES; unlock them, or reset the connection"};
inline constexpr Reason cluster{"cluster",
                                "the connection waits for its cluster before each read, and that failed"};
inline constexpr Reason isolation{"isolation",
                                  "only READ COMMITTED and REPEATABLE READ are cached, and only when set for "
                                  "the session before the transaction starts"};
inline constexpr Reason transaction{"transaction",
                                    "the transaction has had an error, or may have written or locked rows in "
                                    "one of its tables; read before that, or after it ends"};
inline constexpr Reason no_snapshot{
    "no_snapshot",
    "under REPEATABLE READ, this read was left to pin the transaction's snapshot; use autocommit, READ "
    "COMMITTED or a rule with transactions = \"relaxed\""};
inline constexpr Reason prepared{"prepared",
                                 "it uses a cursor, long data or EXECUTE, or the settings, or on MySQL the "
                                 "type of a parameter, changed after it was prepared"};
inline constexpr Reason no_ttl{"no_ttl", "its TTL is zero; give it a rule or a hint with a ttl"};
inline constexpr Reason other_server{"other_server",
                                     "its connection leads to another server than the one that is followed; "
                                     "reconnect, or give each server a proxy of its own"};
inline constexpr Reason lagging{
    "lagging", "the change log is more than max_lag behind or out of reach; see the proxy's log"};
inline constexpr Reason absent{"absent", "this read was new to the cache"};
inline constexpr Reason failed{"failed", "the server answered it with an error, which is never cached"};
inline constexpr Reason old_snapshot{
    "old_snapshot",
    "its data has changed since its transaction's snapshot; end transactions sooner, or use READ COMMITTED"};
inline constexpr Reason expired{"expired", "its ttl ran out; give it a longer one"};
inline constexpr Reason evicted{"evicted", "its result was dropped for lack of room; raise memory"};
inline constexpr Reason changed{"changed",
                                "a write may have changed its result; ROWSTASH EXPLAIN says which, and why"};
inline constexpr Reason too_large{"too_large", "its result is over max_result; raise that, or read less"};
inline constexpr Reason crowded{
    "crowded", "too many large replies were on their way to slow clients to hold one more; raise memory"};
inline constexpr Reason not_reused{
    "not_reused",
    "results of this shape are not read again while fresh, so one is kept only once it repeats"};
inline constexpr Reason refreshed{"refreshed", "it was near its TTL, so this reader refreshed it"};
inline constexpr Reason spot_check{
    "spot_check",
    "its result was over a minute old, and a few such are read again to find changes that the log lacks"};
inline constexpr Reason verified{"verified", "it was a hit that verify chose to check"};

inline constexpr const Reason* all[] = {&no_settings, &tracking,     &temporary,  &locked,     &isolation,
                                        &transaction, &no_snapshot,  &prepared,   &no_ttl,     &lagging,
                                        &absent,      &changed,      &too_large,  &not_reused, &refreshed,
                                        &verified,    &auto_is_null, &cluster,    &crowded,    &other_server,
                                        &expired,     &evicted,      &spot_check, &failed,     &old_snapshot};
}  // namespace reason

}  // namespace rowstash::session
