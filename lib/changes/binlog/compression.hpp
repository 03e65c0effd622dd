// The two servers' ways of compressing the binary log.
#pragma once

#include <functional>

#include "changes/binlog/events.hpp"

namespace rowstash::changes {

/// MariaDB compresses the end of one event. Nothing if it is malformed, or would exceed max_event_size.
std::optional<std::string> unzip(std::string_view bytes);

/// MySQL compresses a whole transaction into one payload event. This hands over the events in it, holding
/// one at a time. False if it is malformed, perhaps after some of them.
bool unpack_payload(std::string_view body, const std::function<void(const LogEvent&)>& on_event);

}  // namespace rowstash::changes
