rowstash_library(mysql rowstash_policy spdlog::spdlog PkgConfig::mysqlclient)
