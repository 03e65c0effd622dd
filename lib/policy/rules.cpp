#include "policy/rules.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>

#include "policy/values.hpp"
#include "sql/text.hpp"

namespace rowstash::policy {

namespace {

std::string_view without_host(std::string_view account) {
  return account.substr(0, account.rfind('@'));
}

/// Where the UTF-8 character at `at` ends.
std::size_t next_character(std::string_view text, std::size_t at) {
  do ++at;
  while (at < text.size() && (text[at] & 0xC0) == 0x80);
  return at;
}

bool matches_any(const std::vector<std::string>& patterns, std::string_view name) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [name](const std::string& pattern) { return matches_pattern(pattern, name); });
}

bool matches_any(const std::vector<sql::TableName>& patterns, const std::vector<sql::TableName>& tables) {
  return std::ranges::find_first_of(patterns, tables, matches_table) != patterns.end();
}

bool names_shape(const std::vector<std::uint64_t>& ids, const std::string& shape) {
  return std::ranges::count(ids, shape_id(shape)) != 0 ||
         std::ranges::count(ids, shape_id(fold_lists(shape))) != 0;
}

bool holds(const Rule& rule, const sql::Scan& scan, const sql::Analysis& analysis, std::string_view user,
           std::string_view schema) {
  return (rule.users.empty() || matches_any(rule.users, user) ||
          matches_any(rule.users, without_host(user))) &&
         (rule.schemas.empty() || matches_any(rule.schemas, schema)) &&
         (rule.tables.empty() || matches_any(rule.tables, analysis.tables) ||
          matches_any(rule.tables, analysis.named)) &&
         (rule.shapes.empty() || names_shape(rule.shapes, scan.shape)) &&
         (!rule.match || RE2::PartialMatch(scan.trimmed, *rule.match));
}

void apply_hints(const sql::Hints& hints, Policy& policy) {
  const bool has_ttl = !hints.ttl.empty(), has_max_stale = !hints.max_stale.empty();
  const std::optional<Duration> ttl = has_ttl ? parse_duration(hints.ttl) : Duration::max();
  const std::optional<Duration> max_stale = has_max_stale ? parse_duration(hints.max_stale) : Duration{};
  const bool makes_sense =
      ttl && max_stale && *max_stale <= *ttl && !(hints.strict && max_stale->count() > 0);
  if (hints.skip || !makes_sense) {
    policy.ttl = policy.max_stale = {};
    policy.hint = hints.skip ? Policy::Hint::skip : Policy::Hint::unreadable;
    return;
  }
  if (has_max_stale) policy.allow_stale(*max_stale);
  if (has_ttl) policy.ttl = *ttl;
  if (has_ttl) policy.hint = Policy::Hint::ttl;
  policy.strict = policy.strict || hints.strict;
  policy.max_stale = std::min(policy.max_stale, policy.ttl);
  if (policy.strict) policy.max_stale = policy.if_down = {};
}

}  // namespace

bool matches_pattern(std::string_view pattern, std::string_view name) {
  // Only the last * ever needs to take more, which keeps this from being exponential.
  std::size_t p = 0, n = 0, after_star = 0, star_ends = 0;
  while (n < name.size()) {
    if (p < pattern.size() && pattern[p] == '*') {
      after_star = ++p;
      star_ends = n;
    } else if (p < pattern.size() && pattern[p] == '?') {
      ++p;
      n = next_character(name, n);
    } else if (p < pattern.size() && sql::lower(pattern[p]) == sql::lower(name[n])) {
      ++p;
      ++n;
    } else if (after_star != 0) {
      p = after_star;
      n = star_ends = next_character(name, star_ends);
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

bool matches_table(const sql::TableName& pattern, const sql::TableName& table) {
  return matches_pattern(pattern.name, table.name) && matches_pattern(pattern.schema, table.schema);
}

Policy choose(const Config& config, const sql::Scan& scan, const sql::Analysis& analysis,
              std::string_view user, std::string_view schema) {
  const auto rule = std::find_if(config.rules.begin(), config.rules.end(), [&](const Rule& candidate) {
    return holds(candidate, scan, analysis, user, schema);
  });
  Policy policy = rule == config.rules.end() ? config.cache.defaults : rule->policy;
  apply_hints(scan.hints, policy);
  // No log tells of a change to what it gives.
  if (analysis.refusal) policy.ttl = policy.max_stale;
  return policy;
}

bool keeps_rows_out(const Config& config, const sql::TableName& table) {
  return std::ranges::any_of(config.rules, [&](const Rule& rule) {
    return rule.policy.ttl.count() == 0 && matches_any(rule.tables, {table});
  });
}

std::string fold_lists(std::string shape) {
  const auto list_of = [](const std::string& item) { return fmt::format("{0}(?: ?, ?{0})*", item); };
  const auto in_brackets = [&](const std::string& item) { return "\\( ?" + list_of(item) + " ?\\)"; };
  static const std::string row = in_brackets(R"((?:[-+]?\?|(?:\w+ ?)?'\?'|NULL|DEFAULT|TRUE|FALSE))");
  static const RE2 in(fmt::format(R"((?i)\bIN ?(?:{}|{}))", row, in_brackets(row)), RE2::Latin1);
  static const RE2 values(R"((?i)\bVALUES? ?)" + list_of(row), RE2::Latin1);
  RE2::GlobalReplace(&shape, in, "IN (...)");
  RE2::GlobalReplace(&shape, values, "VALUES (...)");
  return shape;
}

std::uint64_t shape_id(std::string_view shape) {
  return XXH3_64bits(shape.data(), shape.size());
}

std::string format_shape_id(std::uint64_t id) {
  return fmt::format("{:016x}", id);
}

std::optional<std::uint64_t> parse_shape_id(std::string_view text) {
  std::uint64_t id = 0;
  const char* const end = text.data() + text.size();
  if (text.size() != 16 || std::from_chars(text.data(), end, id, 16).ptr != end) return std::nullopt;
  return id;
}

bool is_admin(const Config& config, std::string_view account) {
  return std::any_of(config.admins.begin(), config.admins.end(), [account](const std::string& admin) {
    return admin == (admin.find('@') == std::string::npos ? without_host(account) : account);
  });
}

}  // namespace rowstash::policy
