// What operators see of held rows.
#pragma once

#include "shortcut/shortcut.hpp"

namespace rowstash::proxy::admin {

/// For ROWSTASH ROWS. `held` is null if no rows are held.
shortcut::Report rows_report(const rows::HeldRows* held);
std::vector<shortcut::Metric> rows_metrics(const rows::HeldRows* held);

}  // namespace rowstash::proxy::admin
