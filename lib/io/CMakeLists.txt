rowstash_library(io Boost::headers OpenSSL::SSL spdlog::spdlog Threads::Threads)
