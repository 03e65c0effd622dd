rowstash_library(changes rowstash_cache rowstash_mysql rowstash_redis PkgConfig::zstd ZLIB::ZLIB)
