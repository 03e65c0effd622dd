#include "policy/config.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

#include "policy/settings.hpp"
#include "policy/values.hpp"
#include "sql/text.hpp"

namespace rowstash::policy {

namespace {

template <typename Visit>
void for_each_section(Visit visit) {
  visit(top_section);
  visit(tls_section);
  visit(cache_section);
  visit(rule_section);
  visit(pool_section);
  visit(ranking_section);
  visit(write_behind_section);
}

std::string full_name(std::string_view section, std::string_view name) {
  return fmt::format("{}{}{}", section, section.empty() ? "" : ".", name);
}

std::string place_of(std::string_view section) {
  if (section.empty()) return "above the first [heading]";
  if (section == rule_section.name || section == pool_section.name || section == ranking_section.name)
    return fmt::format("under [[{}]]", section);
  return fmt::format("under [{}]", section);
}

template <typename Owner>
const Setting<Owner>* find_setting(const Section<Owner>& section, std::string_view name) {
  for (const Setting<Owner>& setting : section.settings)
    if (setting.name == name) return &setting;
  return nullptr;
}

bool is_section(std::string_view name) {
  bool found = false;
  for_each_section([&](const auto& section) { found |= !name.empty() && section.name == name; });
  return found;
}

/// Why `name` is no setting of that section, and what was probably meant.
std::string describe_unknown(std::string_view where, std::string_view name, bool is_heading) {
  std::vector<std::string_view> here, headings;
  std::string elsewhere;
  for_each_section([&](const auto& section) {
    if (!section.name.empty()) headings.push_back(section.name);
    if (section.name == where)
      for (const auto& setting : section.settings) here.push_back(setting.name);
    else if (elsewhere.empty() && find_setting(section, name) != nullptr)
      elsewhere = place_of(section.name);
  });
  if (is_heading && where.empty())
    return fmt::format("unknown section {:?}; the nearest is {:?}", name, nearest(name, headings));
  const std::string cause = fmt::format("unknown setting {:?}{}{}", name, where.empty() ? "" : " ",
                                        where.empty() ? "" : place_of(where));
  if (elsewhere.empty()) return fmt::format("{}; the nearest is {:?}", cause, nearest(name, here));
  return fmt::format("{}; that name belongs {}, and the nearest here is {:?}", cause, elsewhere,
                     nearest(name, here));
}

std::string read_file(const std::string& file) {
  constexpr std::size_t largest = std::size_t{16} << 20;
  std::ifstream in(file, std::ios::binary);
  std::string text;
  for (char block[4096]; in && text.size() <= largest; text.append(block, in.gcount()))
    in.read(block, sizeof block);
  if (text.size() > largest) throw ConfigError(fmt::format("{}: it is larger than 16MB", file));
  if (!in.eof()) throw ConfigError(fmt::format("{}: cannot read it: {}", file, std::strerror(errno)));
  return text;
}

std::string read_password(const std::string& file) {
  std::string password = read_file(file);
  password.erase(password.find_last_not_of("\r\n") + 1);
  // An empty file is more likely one that is being written than an account without a password.
  if (password.empty() || password.find_first_of(std::string_view("\n\0", 2)) != std::string::npos)
    throw ConfigError(fmt::format("{} must hold one line, the password", file));
  return password;
}

void take_password(const std::string& file, std::string_view setting, SharedCredentials& credentials) {
  if (file.empty()) return;
  if (!credentials.get().password.empty())
    throw ConfigError(
        fmt::format("{} is set, and the URL has a password too; leave that out, as in USER:@HOST", setting));
  credentials = {credentials.get().user, read_password(file)};
}

/// What to do about the commonest ways in which a line is not TOML.
std::string_view syntax_advice(std::string_view text, const toml::parse_error& error) {
  const auto says = [&error](std::string_view words) {
    return error.description().find(words) != std::string::npos;
  };
  if (says("utf-8") || text.find('\0') != std::string_view::npos) return "; save the file as UTF-8";
  if (says("escape sequence")) return "; put text that has a backslash in single quotes";
  if (says("after '\\r'")) return "; save the file with LF or CRLF line endings";
  if (says("u00A0")) return "; replace the no-break space with a plain one";
  if (says("redefine")) return "";
  for (toml::source_index line = 1; line < error.source().begin.line; ++line)
    text.remove_prefix(text.find('\n') + 1);
  const std::string_view line = sql::trim(text.substr(0, text.find('\n')));
  const std::size_t equals = line.find('=');
  if (line.starts_with(';') || line.starts_with("//")) return "; a comment starts with #";
  if (equals == std::string_view::npos) return "; a line is a [heading], or name = value";
  const std::size_t value = line.find_first_not_of(" \t[", equals + 1);
  if (value != std::string_view::npos && line[value] != '"' && line[value] != '\'')
    return R"(; text, durations and sizes go in straight quotes, as in ttl = "60s")";
  return "";
}

class FileReader {
 public:
  explicit FileReader(const std::string& file) : file_(file) {}

  void read(Config& config) const {
    const toml::table root = parse();
    read(top_section, root, config);
    for (const Section<Config>* section : {&tls_section, &cache_section})
      for (const toml::table* table : tables(root, section->name, false)) read(*section, *table, config);
    for (const toml::table* table : tables(root, cache_section.name, false))
      settle_freshness(*table, config.cache.defaults, config);
    if (config.tls.certificate.empty() != config.tls.key.empty())
      fail(*root.get(tls_section.name), "[tls] needs both certificate and key, or neither");

    for (const toml::table* table : tables(root, rule_section.name, true)) {
      Rule& rule = config.rules.emplace_back();
      rule.policy = config.cache.defaults;
      rule.policy.rule = config.rules.size();
      read(rule_section, *table, rule);
      settle_freshness(*table, rule.policy, config);
    }
    for (const toml::table* table : tables(root, pool_section.name, true)) read_pool(*table, config.pools);
    for (const toml::table* table : tables(root, ranking_section.name, true)) {
      Ranking ranking;
      read(ranking_section, *table, ranking);
      if (ranking.table.name.empty() || ranking.score.empty())
        fail(*table, "[[ranking]] needs table and score");
      if (std::count(config.rankings.begin(), config.rankings.end(), ranking) != 0)
        fail(*table, "this [[ranking]] repeats an earlier one");
      config.rankings.push_back(std::move(ranking));
    }
    for (const toml::table* table : tables(root, write_behind_section.name, false)) {
      WriteBehind& behind = config.write_behind.emplace();
      read(write_behind_section, *table, behind);
      if (behind.mysql.credentials.get().user.empty() || behind.tables.empty())
        fail(*table, "[write_behind] needs mysql and tables");
    }
  }

 private:
  [[noreturn]] void fail(const toml::node& node, std::string_view cause) const {
    throw ConfigError(fmt::format("{}:{}: {}", file_, node.source().begin.line, cause));
  }

  /// What a section sets itself wins over an inherited setting that contradicts it.
  void settle_freshness(const toml::table& table, Policy& policy, Config& config) const {
    const bool own_max_stale = table.contains("max_stale") && policy.max_stale.count() > 0;
    const bool own_strict = table.contains("strict") && policy.strict, own_ttl = table.contains("ttl");
    policy.ttl_is_set = policy.ttl_is_set || own_ttl;
    if (own_max_stale && own_strict)
      fail(table, "strict = true serves nothing old, and max_stale serves old results; set only one of them");
    if (own_max_stale && own_ttl && policy.ttl < policy.max_stale)
      fail(table,
           "ttl is shorter than max_stale, so a result would expire before it is that old; raise ttl or "
           "lower max_stale");
    if (own_max_stale) policy.allow_stale(policy.max_stale);
    const bool own_if_down = table.contains("if_down") && policy.if_down.count() > 0;
    if (own_if_down && policy.strict)
      fail(table,
           "strict = true serves nothing old, and if_down serves old results; beside if_down, set strict = "
           "false");
    if (own_if_down && own_ttl && policy.ttl.count() == 0)
      fail(table,
           "a ttl of zero keeps no result, so if_down would have none to serve; raise ttl or drop if_down");
    if (own_strict) policy.max_stale = policy.if_down = {};
    config.longest_if_down = std::max(config.longest_if_down, policy.if_down);
    policy.max_stale = std::min(policy.max_stale, policy.ttl);
    config.has_max_stale = config.has_max_stale || policy.max_stale.count() > 0;
    config.has_replicas = config.has_replicas || policy.replicas;
  }

  void read_pool(const toml::table& table, std::vector<PoolSettings>& pools) const {
    PoolSettings pool;
    read(pool_section, table, pool);
    if (pool.user.empty() || pool.password.has_value() == !pool.password_file.empty())
      fail(table, "[[pool]] needs user, and either password or password_file");
    if (std::ranges::count(pools, pool.user, &PoolSettings::user) != 0)
      fail(table, fmt::format("an earlier [[pool]] is for the user {:?} too", pool.user));
    if (!pool.password) pool.password = read_password(pool.password_file);
    pools.push_back(std::move(pool));
  }

  toml::table parse() const {
    const std::string text = read_file(file_);
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      throw ConfigError(fmt::format("{}:{}: not valid TOML: {}{}", file_, error.source().begin.line,
                                    error.description(), syntax_advice(text, error)));
    }
  }

  /// What stands under each heading of that name.
  std::vector<const toml::table*> tables(const toml::table& root, std::string_view name, bool repeats) const {
    const toml::node* node = root.get(name);
    if (node == nullptr) return {};
    if (node->is_table()) return {node->as_table()};
    const bool is_empty_list = node->is_array() && node->as_array()->empty();
    if (!repeats || !(node->is_array_of_tables() || is_empty_list))
      fail(*node, fmt::format("{} is a section, whose settings go {}", name, place_of(name)));
    std::vector<const toml::table*> found;
    for (const toml::node& element : *node->as_array()) found.push_back(element.as_table());
    return found;
  }

  static std::string text_of(const toml::node& node) {
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* integer = node.as_integer()) return fmt::to_string(integer->get());
    if (const auto* real = node.as_floating_point()) return fmt::to_string(real->get());
    if (const auto* boolean = node.as_boolean()) return fmt::to_string(boolean->get());
    if (node.is_table()) throw BadValue("it is a setting, not a section; write name = value");
    throw BadValue("expected text in quotes, a number, true or false");
  }

  template <typename Owner>
  void read(const Section<Owner>& section, const toml::table& table, Owner& owner) const {
    for (const auto& [key, node] : table) {
      if (section.name.empty() && is_section(key.str())) continue;
      const Setting<Owner>* setting = find_setting(section, key.str());
      if (setting == nullptr)
        fail(node, describe_unknown(section.name, key.str(), node.is_table() || node.is_array_of_tables()));
      try {
        Given given{.is_list = node.is_array(), .folder = std::filesystem::absolute(file_).parent_path()};
        if (given.is_list)
          for (const toml::node& element : *node.as_array()) given.items.push_back(text_of(element));
        else
          given.items.push_back(text_of(node));
        setting->read(owner, given);
      } catch (const BadValue& error) {
        fail(node, fmt::format("{}: {}", full_name(section.name, key.str()), error.what()));
      }
    }
  }

  std::string file_;
};

}  // namespace

Config load(const std::string& file, const Overrides& overrides) {
  Config config;
  if (!file.empty()) FileReader(file).read(config);
  for (const auto& [name, text] : overrides) {
    const Setting<Config>* setting = find_setting(top_section, name);
    if (setting == nullptr) throw ConfigError(describe_unknown(top_section.name, name, false));
    try {
      setting->read(config, Given{.items = {text}});
    } catch (const BadValue& error) {
      throw ConfigError(fmt::format("--{}: {}", name, error.what()));
    }
  }

  if (config.mysql.credentials.get().user.empty())
    throw ConfigError(
        "no server is named; give mysql://USER:PASSWORD@HOST:PORT with --mysql, in ROWSTASH_MYSQL, or as "
        "mysql in the configuration file");
  if (config.write_behind && !config.redis)
    throw ConfigError(
        fmt::format("{}: [write_behind] keeps its queue in Redis, and no redis is named", file));

  take_password(config.mysql_password_file, "mysql_password_file", config.mysql.credentials);
  if (config.redis)
    take_password(config.redis_password_file, "redis_password_file", config.redis->credentials);
  config.mysql.proxy_protocol = config.proxy_protocol;
  if (auto& behind = config.write_behind) {
    take_password(behind->password_file, "write_behind.password_file", behind->mysql.credentials);
    behind->mysql.proxy_protocol = config.proxy_protocol;
  }
  return config;
}

void lengthen_default_ttl(Config& config) {
  const auto lengthen = [](Policy& policy) {
    if (!policy.ttl_is_set) policy.ttl = std::max<Duration>(policy.ttl, std::chrono::hours(1));
  };
  lengthen(config.cache.defaults);
  for (Rule& rule : config.rules) lengthen(rule.policy);
}

std::vector<std::string> keep_fixed_settings(const Config& running, Config& loaded) {
  // New credentials need no restart: they are for renew_credentials().
  loaded.mysql.credentials = running.mysql.credentials;
  loaded.mysql.proxy_protocol = running.proxy_protocol;
  if (running.redis && loaded.redis) loaded.redis->credentials = running.redis->credentials;
  if (running.write_behind && loaded.write_behind) {
    loaded.write_behind->mysql.credentials = running.write_behind->mysql.credentials;
    loaded.write_behind->mysql.proxy_protocol = running.proxy_protocol;
    loaded.write_behind->password_file = running.write_behind->password_file;
  }

  std::vector<std::string> kept;
  for (const Section<Config>* section : {&top_section, &tls_section, &cache_section})
    for (const Setting<Config>& setting : section->settings)
      if (setting.keep != nullptr && setting.keep(running, loaded))
        kept.push_back(full_name(section->name, setting.name));
  if (std::exchange(loaded.rankings, running.rankings) != running.rankings)
    kept.emplace_back(ranking_section.name);
  if (std::exchange(loaded.write_behind, running.write_behind) != running.write_behind)
    kept.emplace_back(write_behind_section.name);
  return kept;
}

std::vector<std::string> renew_credentials(const Config& running, const Config& loaded) {
  std::vector<std::string> renewed;
  const auto renew = [&renewed](const char* name, const auto& url, auto loaded_url) {
    const SharedCredentials given = std::exchange(loaded_url.credentials, url.credentials);
    if (loaded_url == url && url.credentials.renew(given.get())) renewed.emplace_back(name);
  };
  renew("mysql", running.mysql, loaded.mysql);
  if (running.redis && loaded.redis) renew("redis", *running.redis, *loaded.redis);
  if (running.write_behind && loaded.write_behind)
    renew("write_behind.mysql", running.write_behind->mysql, loaded.write_behind->mysql);
  return renewed;
}

std::string in_quotes(const std::string& text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

}  // namespace rowstash::policy
