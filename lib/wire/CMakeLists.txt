rowstash_library(wire fmt::fmt OpenSSL::Crypto PkgConfig::zstd ZLIB::ZLIB)
