rowstash_library(policy rowstash_sql Boost::url PkgConfig::re2 PkgConfig::xxhash tomlplusplus::tomlplusplus)
