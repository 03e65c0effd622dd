rowstash_library(sql rowstash_wire)
