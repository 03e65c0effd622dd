# The client library depends on zlib, which MariaDB's compressed events need too.
find_package(ZLIB REQUIRED)
rowstash_library(changes rowstash_cache rowstash_mysql rowstash_redis PkgConfig::zstd ZLIB::ZLIB)
