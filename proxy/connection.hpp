// A client's connection, from its login to its end.
#pragma once

#include "proxy/worker.hpp"

namespace rowstash::proxy {

/// Owns the socket, and takes it off Services::connections at the end.
io::Task<> serve_client(Worker& worker, int descriptor);

}  // namespace rowstash::proxy
