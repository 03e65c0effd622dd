// Chooses how a read is cached: by its hints, else the first rule that matches, else the defaults.
#pragma once

#include "policy/config.hpp"
#include "sql/analysis.hpp"

namespace rowstash::policy {

Policy choose(const Config& config, const sql::Scan& scan, const sql::Analysis& analysis,
              std::string_view user, std::string_view schema);

}  // namespace rowstash::policy
