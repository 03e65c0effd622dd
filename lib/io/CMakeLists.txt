rowstash_library(io rowstash_wire Boost::headers OpenSSL::SSL spdlog::spdlog Threads::Threads)
