#include "session/privileges.hpp"

#include "cache/definition_tags.hpp"
#include "wire/bytes.hpp"

namespace rowstash::session {
namespace {

std::uint64_t next_reading_number() {
  static std::atomic<std::uint64_t> readings = 0;
  return ++readings;
}

}  // namespace

Privileges::Privileges(const cache::Ledger& ledger, cache::Time sent, cache::Time answered)
    : ledger_(&ledger) {
  on_login(sent, answered);
}

void Privileges::on_login(cache::Time sent, cache::Time answered) {
  readings_.fill({sent, answered, next_reading_number()});
  peer_group_.clear();
}

void Privileges::set_account(std::string_view account, std::string_view roles, bool roles_are_a_list) {
  tags_ = {cache::account_tag(sql::account_name_in(account))};
  if (!roles.empty() && roles != "NONE") {
    tags_.push_back(cache::account_tag(sql::any_role_holder));
    for (const std::string& role :
         roles_are_a_list ? sql::role_names(roles) : std::vector{sql::account_name(roles)})
      tags_.push_back(cache::account_tag(role));
  }
  peer_group_.clear();
}

void Privileges::on_reread(Occasion occasion, cache::Time sent, cache::Time answered) {
  readings_[static_cast<std::size_t>(occasion)] = {sent, answered, next_reading_number()};
  // While the login is of the latest epoch, so is every later reading.
  if (peer_group_.size() > 1) peer_group_.clear();
}

void Privileges::put_peer_group(std::string& key) const {
  if (peer_group_.empty() || peer_group_epoch_ != ledger_->privilege_epoch()) find_peer_group();
  key += peer_group_;
}

void Privileges::put_proxy(std::string& key) const {
  key.push_back('p');
  wire::put_fixed(key, ledger_->privileges().salt, 8);
}

bool Privileges::are_latest() const {
  std::string peer_group;
  put_peer_group(peer_group);
  return peer_group.size() == 1;
}

void Privileges::find_peer_group() const {
  using Kind = cache::PrivilegeChanges::Epoch::Kind;
  peer_group_epoch_ = ledger_->privilege_epoch();
  const auto epoch_of = [this](const Reading& reading) {
    return ledger_->privileges().epoch_of(tags_, reading.sent, reading.answered);
  };
  const auto login = epoch_of(readings_.front());
  peer_group_ = login.kind == Kind::latest ? "c" : "e";
  if (login.kind == Kind::latest) return;
  wire::put_fixed(peer_group_, ledger_->privileges().salt, 8);
  for (const Reading& reading : readings_) {
    const auto epoch = epoch_of(reading);
    // Unseen SQL may or may not have made the server read them, which only matters after a change.
    const bool is_own =
        epoch.kind == Kind::unknown || (&reading == &readings_.back() && epoch.start != login.start);
    peer_group_.push_back(is_own ? 'o' : 's');
    const auto start = static_cast<std::uint64_t>(epoch.start.time_since_epoch().count());
    wire::put_fixed(peer_group_, is_own ? reading.number : start, 8);
  }
}

}  // namespace rowstash::session
