#include "sql/accounts.hpp"

#include "sql/lexer.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {

std::string account_name(std::string_view user) {
  return lower(user);
}

std::string account_name_in(std::string_view account) {
  return account_name(account.substr(0, account.rfind('@')));
}

std::vector<std::string> role_names(std::string_view list) {
  Scan roles;
  scan(list, {}, roles);
  std::vector<std::string> names;
  bool starts = true;
  for (const Token& token : roles.tokens) {
    const bool is_string = token.kind == Token::Kind::string;
    if (starts) names.push_back(account_name(is_string ? string_value(token, {}) : name_value(token, {})));
    starts = token.text == ",";
  }
  return names;
}

std::optional<std::vector<std::string>> Accounts::with_holders(std::vector<std::string> accounts) const {
  if (!role_grants) {
    accounts.emplace_back(any_role_holder);
    return accounts;
  }
  std::set<std::string> seen(accounts.begin(), accounts.end());
  while (!accounts.empty()) {
    const std::string role = std::move(accounts.back());
    accounts.pop_back();
    auto grant = std::lower_bound(role_grants->begin(), role_grants->end(), RoleGrant{role, ""});
    for (; grant != role_grants->end() && grant->role == role; ++grant)
      if (seen.insert(grant->holder).second) accounts.push_back(grant->holder);
  }
  if (seen.contains("public") || seen.contains("")) return std::nullopt;
  return std::vector(seen.begin(), seen.end());
}

}  // namespace rowstash::sql
