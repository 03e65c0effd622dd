rowstash_library(row_loader rowstash_changes spdlog::spdlog)
