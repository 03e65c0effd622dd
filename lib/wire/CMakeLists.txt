rowstash_library(wire fmt::fmt OpenSSL::Crypto)
