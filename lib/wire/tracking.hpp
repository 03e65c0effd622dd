// What a server reports of its session's state in an OK or an EOF, and hiding that from a client.
#pragma once

#include "wire/packets.hpp"

namespace rowstash::wire {

/// The tracking that the proxy has turned on, and that the client has not asked for.
struct HiddenTracking {
  bool all = false;           ///< The client lacks the capability.
  bool state_change = false;  ///< session_track_state_change
  bool last_gtid = false;     ///< That name in session_track_system_variables.
};

/// What one OK or EOF reports.
struct Tracked {
  /// An EOF of the old form has a flag and no entries. The flag counts here, whichever tracker has set it.
  bool state_changed = false;
  std::optional<std::string_view> last_gtid;
  /// The packet as the server would have sent it without the hidden tracking. It is never longer.
  std::string shown;
};

/// `capabilities` are the client's. Any other packet, and one that is malformed, is shown as it is.
Tracked read_tracking(std::string_view payload, Capabilities capabilities, HiddenTracking hidden);

}  // namespace rowstash::wire
