rowstash_library(rows rowstash_cache)
