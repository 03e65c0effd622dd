// Users and roles, as far as a change to one concerns others.
#pragma once

#include <compare>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace rowstash::sql {

/// What a user or a role is known by here: its name without the host, in lower case. Grants to one name at
/// several hosts can apply to the same connection.
std::string account_name(std::string_view user);
/// The same from user@host, as in CURRENT_USER() or a DEFINER.
std::string account_name_in(std::string_view account);
/// The same for each of a list, as in MySQL's CURRENT_ROLE() and mandatory_roles.
std::vector<std::string> role_names(std::string_view list);

/// Stands for every account that has a role in force.
inline constexpr const char* any_role_holder = "*";

struct RoleGrant {
  std::string role, holder;
  auto operator<=>(const RoleGrant&) const = default;
};

struct Accounts {
  /// Sorted. Nothing if the server withheld them.
  std::optional<std::vector<RoleGrant>> role_grants;
  std::vector<std::string> need_certificate;  ///< Those with REQUIRE X509, ISSUER or SUBJECT.
  /// Those whose grants may differ between two hosts that log in as one account. "" stands for all.
  std::set<std::string> granted_by_host;

  /// The accounts, and all that hold one of them as a role at any depth. Nothing if that is everyone.
  std::optional<std::vector<std::string>> with_holders(std::vector<std::string> accounts) const;
  bool operator==(const Accounts&) const = default;
};

}  // namespace rowstash::sql
