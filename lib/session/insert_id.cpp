#include "session/insert_id.hpp"

#include <fmt/format.h>

namespace rowstash::session {

std::string InsertId::owed(const sql::Analysis& statement, Confirmed confirmed) const {
  const bool reads = statement.uses(sql::reads_insert_id | sql::sets_insert_id) || statement.runs_unseen();
  if (changed_) {
    if (!reads || !changed_->zero_means_none) return {};
    return fmt::format(
        "SET last_insert_id = IF(LAST_INSERT_ID() = 0, CAST({} AS UNSIGNED), LAST_INSERT_ID())", value_);
  }
  const bool matters = reads || (statement.uses(sql::inserts_rows) && confirmed != 0);
  return matters && confirmed != value_ ? fmt::format("SET last_insert_id = {}", value_) : "";
}

void InsertId::on_paid(Confirmed& confirmed) {
  if (changed_)
    changed_->zero_means_none = false;
  else
    confirmed = value_;
}

void InsertId::after(const sql::Analysis& statement, const wire::Outcome& outcome, Confirmed& confirmed) {
  const bool made_none = statement.kind == sql::Kind::change && outcome.error == 0 &&
                         outcome.insert_id == 0 && !outcome.ends_in_rows;
  const bool inserted = statement.uses(sql::inserts_rows) && !made_none;
  if (!inserted && !statement.uses(sql::sets_insert_id) && !statement.runs_unseen()) return;
  if (!changed_) changed_ = Change{.zero_means_none = confirmed != value_};
  if (outcome.insert_id != 0) changed_->in_ok = outcome.insert_id;
  confirmed.reset();
}

void InsertId::on_fetched(std::uint64_t value, Confirmed& confirmed) {
  if (changed_ && (value != 0 || !changed_->zero_means_none)) value_ = value;
  changed_.reset();
  confirmed = 0;
}

void InsertId::on_lost() {
  if (changed_ && changed_->in_ok != 0) value_ = changed_->in_ok;
  changed_.reset();
}

}  // namespace rowstash::session
