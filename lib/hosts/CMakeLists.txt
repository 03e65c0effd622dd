rowstash_library(hosts rowstash_changes spdlog::spdlog)
