#include "session/locks.hpp"

namespace rowstash::session {

void Locks::after(const sql::Analysis& statement, const sql::Scan& scan, bool succeeded) {
  if (succeeded && statement.has(sql::unlocks_tables)) tables_ = false;
  if (statement.has(sql::locks_tables)) tables_ = true;

  if (statement.kind == sql::Kind::get_lock && named_.size() < max_names) {
    named_.insert(sql::operand(scan, statement.kind).name);
  } else if (statement.has(sql::takes_named_lock)) {
    unnamed_ = true;
  } else if (succeeded && statement.kind == sql::Kind::release_lock) {
    const auto held = named_.find(sql::operand(scan, statement.kind).name);
    if (held != named_.end()) named_.erase(held);
  } else if (succeeded && statement.kind == sql::Kind::release_all_locks) {
    named_.clear();
    unnamed_ = false;
  }
}

}  // namespace rowstash::session
