#include "engine/login_verdicts.hpp"

#include "cache/definition_tags.hpp"
#include "sql/accounts.hpp"

namespace rowstash::engine {
namespace {

/// The server applies an account's own limits only once it has accepted the password.
bool is_account_limit(std::string_view error) {
  constexpr std::uint16_t too_many_user_connections = 1203, user_limit_reached = 1226;
  const std::uint16_t code = wire::parse_error(error).code;
  return code == too_many_user_connections || code == user_limit_reached;
}

}  // namespace

LoginVerdicts::LoginVerdicts(const cache::Ledger& ledger, std::string_view user)
    : ledger_(ledger),
      tags_{cache::account_tag(sql::account_name(user)), cache::account_tag(sql::any_role_holder)} {}

const LoginVerdict* LoginVerdicts::find(const LoginCase& login, std::uint64_t catalog_version,
                                        cache::Time now) const {
  const auto found = cases_.find(login);
  if (found == cases_.end()) return nullptr;
  const LoginVerdict& verdict = found->second.last;
  if (!verdict.reached) return now - verdict.answered < unreached_for ? &verdict : nullptr;
  const auto holds_for = verdict.accepts() && ledger_.current(now) ? accepted_for : denied_for;
  const bool schema_in_doubt = !login.schema.empty() && verdict.catalog_version != catalog_version;
  const bool holds = now - verdict.answered < holds_for && !schema_in_doubt &&
                     !privileges_changed(verdict.asked, verdict.answered);
  return holds ? &verdict : nullptr;
}

const LoginVerdict* LoginVerdicts::last_accepted(const LoginCase& login) const {
  const auto found = cases_.find(login);
  if (found == cases_.end()) return nullptr;
  const std::optional<LoginVerdict>& last = found->second.accepted;
  return last && !privileges_changed(last->asked, last->answered) ? &*last : nullptr;
}

const LoginVerdict& LoginVerdicts::note(const LoginCase& login, LoginVerdict verdict) {
  if (cases_.size() >= max_cases && !cases_.contains(login)) forget();
  Case& known = cases_[login];
  if (known.accepted && !verdict.accepts() && is_account_limit(verdict.reply))
    verdict.reply = known.accepted->reply;
  if (verdict.reached) known.accepted = verdict.accepts() ? std::optional(verdict) : std::nullopt;
  return known.last = std::move(verdict);
}

bool LoginVerdicts::privileges_changed(cache::Time asked, cache::Time answered) const {
  return ledger_.privileges().epoch_of(tags_, asked, answered).kind !=
         cache::PrivilegeChanges::Epoch::Kind::latest;
}

}  // namespace rowstash::engine
