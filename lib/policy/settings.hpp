// The name of each setting, how its value is read, and whether a reload may change it.
#pragma once

#include <filesystem>
#include <span>

#include "policy/config.hpp"

namespace rowstash::policy {

/// A value from the file or a flag, as text.
struct Given {
  std::vector<std::string> items;
  bool is_list = false;
  std::filesystem::path folder;  ///< That relative file names start from.
};

template <typename Owner>
struct Setting {
  std::string_view name;
  /// Throws BadValue.
  void (*read)(Owner& owner, const Given& given);
  /// Copies the running value, and gives whether it differed. Null if a reload may change the setting.
  bool (*keep)(const Owner& running, Owner& loaded) = nullptr;
};

template <typename Owner>
struct Section {
  std::string_view name;  ///< Empty for the settings above the first heading.
  std::span<const Setting<Owner>> settings;
};

extern const Section<Config> top_section, tls_section, cache_section;
extern const Section<Rule> rule_section;
extern const Section<PoolSettings> pool_section;
extern const Section<Ranking> ranking_section;
extern const Section<WriteBehind> write_behind_section;

}  // namespace rowstash::policy
