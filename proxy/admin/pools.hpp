// ROWSTASH POOLS.
#pragma once

#include "backend/pools.hpp"
#include "shortcut/shortcut.hpp"

namespace rowstash::proxy::admin {

shortcut::Report pools_report(const backend::Pools& pools);

}  // namespace rowstash::proxy::admin
