#include "session/insert_id.hpp"

#include <fmt/format.h>

namespace rowstash::session {

std::string InsertId::settle(const sql::Analysis& statement) {
  const bool reads = statement.uses(sql::reads_insert_id | sql::sets_insert_id) || statement.runs_unseen();
  if (changed_) {
    if (!reads || !std::exchange(changed_->zero_means_none, false)) return {};
    return fmt::format("DO LAST_INSERT_ID(IF(LAST_INSERT_ID() = 0, {}, LAST_INSERT_ID()))", value_);
  }
  const bool matters = reads || (statement.uses(sql::inserts_rows) && on_server_ != 0);
  if (!matters || on_server_ == value_) return {};
  on_server_ = value_;
  return fmt::format("DO LAST_INSERT_ID({})", value_);
}

void InsertId::after(const sql::Analysis& statement, const wire::Outcome& outcome) {
  const bool made_none = statement.kind == sql::Kind::change && outcome.error == 0 &&
                         outcome.insert_id == 0 && !outcome.ends_in_rows;
  const bool inserted = statement.uses(sql::inserts_rows) && !made_none;
  if (!inserted && !statement.uses(sql::sets_insert_id) && !statement.runs_unseen()) return;
  if (!changed_) changed_ = Change{.zero_means_none = on_server_ != value_};
  if (outcome.insert_id != 0) changed_->in_ok = outcome.insert_id;
}

void InsertId::on_fetched(std::uint64_t value) {
  if (changed_ && (value != 0 || !changed_->zero_means_none)) value_ = value;
  changed_.reset();
  on_server_ = 0;
}

void InsertId::on_lost() {
  if (changed_ && changed_->in_ok != 0) value_ = changed_->in_ok;
  changed_.reset();
  on_server_.reset();
}

}  // namespace rowstash::session
