rowstash_library(cache rowstash_policy OpenSSL::Crypto PkgConfig::xxhash)
