#include "policy/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "policy/rules.hpp"
#include "policy/values.hpp"
#include "sql/text.hpp"

namespace rowstash::policy {

namespace {

// In the order of their enumerators.
constexpr std::string_view layout_names[] = {"string", "hash", "packed"};
constexpr std::string_view hash_names[] = {"sha256", "md5"};
constexpr std::string_view client_tls_names[] = {"off", "offered", "required"};
constexpr std::string_view server_tls_names[] = {"off", "follow", "required"};
constexpr std::string_view transaction_names[] = {"exact", "relaxed"};
constexpr std::string_view log_level_names[] = {"debug", "info", "warning", "error", "off"};

std::string_view single(const Given& given) {
  if (given.is_list) throw BadValue("expected one value, not a list");
  return sql::trim(given.items[0]);
}

std::string read_name(const Given& given) {
  std::string name(single(given));
  std::erase(name, '`');
  return name;
}

/// Its spaces count.
std::string read_exactly(const Given& given) {
  single(given);
  if (given.items[0].find('\0') != std::string::npos) throw BadValue("it has a zero byte");
  return given.items[0];
}

std::string read_path(const Given& given) {
  return single(given).empty() ? "" : (given.folder / single(given)).string();
}

std::size_t position_among(std::string_view text, std::span<const std::string_view> names) {
  for (std::size_t i = 0; i < names.size(); ++i)
    if (sql::same_word(text, names[i])) return i;
  throw BadValue(fmt::format("{:?} is not one of {}; the nearest is {:?}", text, fmt::join(names, ", "),
                             nearest(text, names)));
}

template <typename Choice, const auto& names>
Choice read_choice(const Given& given) {
  return static_cast<Choice>(position_among(single(given), names));
}

std::string read_log_level(const Given& given) {
  if (sql::same_word(single(given), "warn")) return "warning";
  return std::string(log_level_names[position_among(single(given), log_level_names)]);
}

bool read_switch(const Given& given) {
  constexpr std::string_view names[] = {"false", "true", "off", "on", "no", "yes", "0", "1"};
  return position_among(single(given), names) % 2 == 1;
}

template <typename Number>
Number read_between(const Given& given, Number least, Number most, std::string_view kind) {
  const std::string_view text = single(given);
  const auto number = sql::number_in<Number>(text);
  if (number && *number >= least && *number <= most) return *number;
  throw BadValue(fmt::format("{:?} is not a {} from {} to {}", text, kind, least, most));
}

template <unsigned least, unsigned most>
unsigned read_count(const Given& given) {
  return read_between(given, least, most, "whole number");
}

double read_share(const Given& given) {
  return read_between(given, 0.0, 1.0, "number");
}

Duration read_duration(const Given& given) {
  if (const auto duration = parse_duration(single(given))) return *duration;
  throw BadValue(fmt::format(R"({:?} is not a duration from 1ms to a year; write a number and a unit, as in )"
                             R"("250ms", "30s", "5m", "2h" or "1d")",
                             single(given)));
}

Duration read_timeout(const Given& given) {
  const Duration duration = read_duration(given);
  if (duration == Duration::zero()) throw BadValue("it must be longer than zero");
  return duration;
}

std::size_t read_size(const Given& given) {
  if (const auto size = parse_size(single(given))) return *size;
  throw BadValue(fmt::format(
      R"({:?} is not a size; write a number and a unit, as in "64KB", "256MB" or "2GB")", single(given)));
}

template <auto parse>
auto read_with(const Given& given) {
  return parse(single(given));
}

/// An empty value turns the feature off, which lets a flag undo the file.
template <auto parse>
auto read_optional(const Given& given) {
  return single(given).empty() ? std::nullopt : std::optional(parse(single(given)));
}

/// A single string counts as a list of one.
std::vector<std::string> read_list(const Given& given) {
  std::vector<std::string> names;
  for (const std::string& item : given.items) {
    if (sql::trim(item).empty()) throw BadValue("a name is empty");
    if (item.find(',') != std::string::npos)
      throw BadValue(fmt::format(R"({:?} has a comma; write several names as ["one", "two"])", item));
    names.emplace_back(sql::trim(item));
  }
  return names;
}

std::vector<Address> read_listen(const Given& given) {
  std::vector<Address> addresses;
  for (const std::string& item : given.items) {
    for (Address& address : parse_listen_addresses(item, given.folder)) {
      if (std::ranges::count(addresses, address) != 0)
        throw BadValue(fmt::format("it names {} twice", address.text()));
      addresses.push_back(std::move(address));
    }
  }
  if (addresses.size() > most_listen_addresses)
    throw BadValue(fmt::format("it names more than {} addresses", most_listen_addresses));
  return addresses;
}

/// Takes 'name'@'host' too, as GRANT spells it.
std::vector<std::string> read_accounts(const Given& given) {
  std::vector<std::string> accounts = read_list(given);
  for (std::string& account : accounts) std::erase_if(account, [](char c) { return c == '\'' || c == '`'; });
  return accounts;
}

/// A condition that nothing can meet is a mistake.
template <auto read>
auto read_condition(const Given& given) {
  if (given.items.empty()) throw BadValue("the list is empty; name at least one");
  return read(given);
}

void refuse_percent(std::string_view pattern) {
  if (pattern.find('%') != std::string_view::npos)
    throw BadValue(fmt::format("{:?} has a %; the wildcards are * and ?", pattern));
}

std::vector<std::string> read_schema_patterns(const Given& given) {
  std::vector<std::string> patterns = read_list(given);
  for (std::string& pattern : patterns) {
    refuse_percent(pattern);
    std::erase(pattern, '`');
  }
  return patterns;
}

/// "schema.table", where either may be in backticks. The schema is empty if there is no dot.
sql::TableName split_table(std::string_view text) {
  std::vector<std::string> parts(1);
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (quoted && text.substr(i, 2) == "``")
      parts.back() += text[i++];
    else if (text[i] == '`')
      quoted = !quoted;
    else if (text[i] == '.' && !quoted)
      parts.emplace_back();
    else
      parts.back() += text[i];
  }
  if (quoted || parts.size() > 2 || parts.front().empty() || parts.back().empty())
    throw BadValue(fmt::format("{:?} is not a table; write SCHEMA.TABLE", text));
  return {parts.size() == 2 ? parts[0] : "", parts.back()};
}

sql::TableName one_table(std::string_view text) {
  sql::TableName table = split_table(text);
  if (table.schema.empty()) throw BadValue(fmt::format("{:?} lacks its schema; write SCHEMA.TABLE", text));
  if (text.find_first_of("*?") != std::string_view::npos)
    throw BadValue(fmt::format("{:?} has a wildcard, and this setting takes exact names", text));
  return table;
}

sql::TableName table_pattern(std::string_view text) {
  refuse_percent(text);
  sql::TableName pattern = split_table(text);
  if (pattern.schema.empty()) pattern.schema = "*";
  return pattern;
}

template <auto parse>
std::vector<sql::TableName> read_tables(const Given& given) {
  std::vector<sql::TableName> tables;
  for (const std::string& name : read_list(given)) {
    sql::TableName table = parse(name);
    if (std::find(tables.begin(), tables.end(), table) == tables.end()) tables.push_back(std::move(table));
  }
  return tables;
}

std::vector<std::uint64_t> read_shapes(const Given& given) {
  std::vector<std::uint64_t> ids;
  for (const std::string& text : read_list(given)) {
    const std::optional<std::uint64_t> id = parse_shape_id(text);
    if (!id)
      throw BadValue(
          fmt::format("{:?} is not a shape's id, the 16 hexadecimal digits that ROWSTASH TOP shows", text));
    ids.push_back(*id);
  }
  return ids;
}

std::shared_ptr<const RE2> read_expression(const Given& given) {
  if (single(given).empty()) throw BadValue("the expression is empty");
  if (given.items[0].find('\b') != std::string::npos)
    throw BadValue(R"(in double quotes \b is a backspace; put the expression in single quotes)");
  RE2::Options options;
  options.set_log_errors(false);
  options.set_dot_nl(true);
  auto expression = std::make_shared<const RE2>(given.items[0], options);
  if (!expression->ok()) throw BadValue("not a regular expression that RE2 takes: " + expression->error());
  return expression;
}

MysqlUrl read_writer_url(const Given& given) {
  MysqlUrl url = parse_mysql_url(single(given));
  if (url.schema.empty()) throw BadValue("the URL must end in /SCHEMA, where the queue's position is kept");
  return url;
}

template <typename Owner, typename Field>
Owner owner_of(Field Owner::*);

/// A setting whose field is reached from its owner through these members, one after another.
template <auto read, auto first, auto... rest>
constexpr auto setting(std::string_view name) {
  using Owner = decltype(owner_of(first));
  return Setting<Owner>{name,
                        [](Owner& owner, const Given& given) { ((owner.*first).*....*rest) = read(given); }};
}

/// The same, for one that a reload cannot change.
template <auto read, auto... members>
constexpr Setting<Config> fixed(std::string_view name) {
  Setting<Config> result = setting<read, members...>(name);
  result.keep = [](const Config& running, Config& loaded) {
    const auto& value = (running.*....*members);
    return std::exchange((loaded.*....*members), value) != value;
  };
  return result;
}

constexpr auto read_layout = read_choice<Layout, layout_names>;
constexpr auto read_relaxed = read_choice<bool, transaction_names>;

constexpr Setting<Config> top_settings[] = {
    fixed<read_with<parse_mysql_url>, &Config::mysql>("mysql"),
    fixed<read_optional<parse_redis_url>, &Config::redis>("redis"),
    setting<read_path, &Config::mysql_password_file>("mysql_password_file"),
    setting<read_path, &Config::redis_password_file>("redis_password_file"),
    fixed<read_switch, &Config::proxy_protocol>("proxy_protocol"),
    fixed<read_condition<read_listen>, &Config::listen>("listen"),
    fixed<read_optional<parse_listen_address>, &Config::http>("http"),
    fixed<read_count<0, 1024>, &Config::threads>("threads"),
    setting<read_count<1, 10'000'000>, &Config::max_connections>("max_connections"),
    setting<read_timeout, &Config::login_timeout>("login_timeout"),
    fixed<read_timeout, &Config::redis_timeout>("redis_timeout"),
    setting<read_duration, &Config::drain_delay>("drain_delay"),
    fixed<read_duration, &Config::drain_timeout>("drain_timeout"),
    setting<read_duration, &Config::slow_log>("slow_log"),
    setting<read_log_level, &Config::log_level>("log_level"),
    setting<read_accounts, &Config::admins>("admins"),
};

constexpr Setting<Config> tls_settings[] = {
    setting<read_choice<ClientTls, client_tls_names>, &Config::tls, &Tls::clients>("clients"),
    setting<read_path, &Config::tls, &Tls::certificate>("certificate"),
    setting<read_path, &Config::tls, &Tls::key>("key"),
    setting<read_choice<ServerTls, server_tls_names>, &Config::tls, &Tls::server>("server"),
    setting<read_path, &Config::tls, &Tls::server_ca>("server_ca"),
    setting<read_switch, &Config::tls, &Tls::server_check_host>("server_check_host"),
    fixed<read_path, &Config::tls, &Tls::redis_ca>("redis_ca"),
};

constexpr Setting<Config> cache_settings[] = {
    setting<read_duration, &Config::cache, &Cache::defaults, &Policy::ttl>("ttl"),
    setting<read_layout, &Config::cache, &Cache::defaults, &Policy::layout>("layout"),
    setting<read_relaxed, &Config::cache, &Cache::defaults, &Policy::relaxed>("transactions"),
    setting<read_switch, &Config::cache, &Cache::defaults, &Policy::paging>("paging"),
    setting<read_switch, &Config::cache, &Cache::defaults, &Policy::hold_rows>("hold_rows"),
    setting<read_switch, &Config::cache, &Cache::defaults, &Policy::replicas>("replicas"),
    setting<read_switch, &Config::cache, &Cache::defaults, &Policy::strict>("strict"),
    setting<read_duration, &Config::cache, &Cache::defaults, &Policy::max_stale>("max_stale"),
    setting<read_duration, &Config::cache, &Cache::defaults, &Policy::if_down>("if_down"),
    fixed<read_choice<Hash, hash_names>, &Config::cache, &Cache::hash>("hash"),
    fixed<read_size, &Config::cache, &Cache::memory>("memory"),
    fixed<read_size, &Config::cache, &Cache::history>("history"),
    fixed<read_size, &Config::cache, &Cache::row_memory>("row_memory"),
    setting<read_size, &Config::cache, &Cache::max_result>("max_result"),
    fixed<read_timeout, &Config::cache, &Cache::max_lag>("max_lag"),
    setting<read_duration, &Config::cache, &Cache::max_wait>("max_wait"),
    setting<read_share, &Config::cache, &Cache::verify>("verify"),
    fixed<read_count<1, 10'000'000>, &Config::cache, &Cache::max_page_rows>("max_page_rows"),
};

constexpr Setting<Rule> rule_settings[] = {
    setting<read_condition<read_tables<table_pattern>>, &Rule::tables>("tables"),
    setting<read_condition<read_accounts>, &Rule::users>("users"),
    setting<read_condition<read_schema_patterns>, &Rule::schemas>("schemas"),
    setting<read_expression, &Rule::match>("match"),
    setting<read_condition<read_shapes>, &Rule::shapes>("shapes"),
    setting<read_duration, &Rule::policy, &Policy::ttl>("ttl"),
    setting<read_layout, &Rule::policy, &Policy::layout>("layout"),
    setting<read_relaxed, &Rule::policy, &Policy::relaxed>("transactions"),
    setting<read_switch, &Rule::policy, &Policy::paging>("paging"),
    setting<read_switch, &Rule::policy, &Policy::hold_rows>("hold_rows"),
    setting<read_switch, &Rule::policy, &Policy::replicas>("replicas"),
    setting<read_switch, &Rule::policy, &Policy::strict>("strict"),
    setting<read_duration, &Rule::policy, &Policy::max_stale>("max_stale"),
    setting<read_duration, &Rule::policy, &Policy::if_down>("if_down"),
};

constexpr Setting<PoolSettings> pool_settings[] = {
    setting<read_exactly, &PoolSettings::user>("user"),
    setting<read_exactly, &PoolSettings::password>("password"),
    setting<read_path, &PoolSettings::password_file>("password_file"),
    setting<read_count<1, 10'000>, &PoolSettings::size>("size"),
    setting<read_timeout, &PoolSettings::max_wait>("max_wait"),
};

constexpr Setting<Ranking> ranking_settings[] = {
    setting<read_with<one_table>, &Ranking::table>("table"),
    setting<read_name, &Ranking::score>("score"),
    setting<read_name, &Ranking::group>("group"),
};

constexpr Setting<WriteBehind> write_behind_settings[] = {
    setting<read_writer_url, &WriteBehind::mysql>("mysql"),
    setting<read_path, &WriteBehind::password_file>("password_file"),
    setting<read_condition<read_tables<one_table>>, &WriteBehind::tables>("tables"),
    setting<read_switch, &WriteBehind::preload>("preload"),
    setting<read_count<1, 1'000'000'000>, &WriteBehind::max_queue>("max_queue"),
    setting<read_timeout, &WriteBehind::idle>("idle"),
    setting<read_duration, &WriteBehind::interval>("interval"),
    setting<read_count<1, 100'000>, &WriteBehind::batch>("batch"),
    setting<read_timeout, &WriteBehind::max_wait>("max_wait"),
};

}  // namespace

const Section<Config> top_section{"", top_settings};
const Section<Config> tls_section{"tls", tls_settings};
const Section<Config> cache_section{"cache", cache_settings};
const Section<Rule> rule_section{"rule", rule_settings};
const Section<PoolSettings> pool_section{"pool", pool_settings};
const Section<Ranking> ranking_section{"ranking", ranking_settings};
const Section<WriteBehind> write_behind_section{"write_behind", write_behind_settings};

std::string_view name_of(Layout layout) {
  return layout_names[static_cast<std::size_t>(layout)];
}

}  // namespace rowstash::policy
