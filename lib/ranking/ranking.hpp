// Answers top lists, ranks and counts from Redis sorted sets that follow the binary log.
#pragma once

#include "ranking/inputs.hpp"
#include "shortcut/shortcut.hpp"

namespace rowstash::ranking {

/// Null if no ranking is configured. Without Redis or the binary log it logs why, and answers nothing.
std::unique_ptr<shortcut::Shortcut> open(const policy::Config& config, const Inputs& inputs);

}  // namespace rowstash::ranking
