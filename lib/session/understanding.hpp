// Works out what a client's command is.
#pragma once

#include "session/session.hpp"

namespace rowstash::session {

/// As much as a quick hit needs. A payload of a full frame is the start of a longer command.
void open_request(Session& session, std::string_view payload, Arrival arrival);
/// Gives the request its shape, under what is known of the settings now.
void understand(Session& session, Shapes& shapes);
/// Whether a probe may go before the understood request.
bool can_probe(const Session& session);

}  // namespace rowstash::session
