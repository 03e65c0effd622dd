rowstash_library(redis rowstash_io rowstash_policy PkgConfig::hiredis)
