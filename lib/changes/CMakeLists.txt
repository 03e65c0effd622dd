rowstash_library(changes rowstash_engine rowstash_mysql rowstash_redis PkgConfig::zstd ZLIB::ZLIB)
