#include "wire/tracking.hpp"

namespace rowstash::wire {
namespace {

enum class TrackerType : std::uint8_t { variable = 0, state_change = 2 };

/// The flag is in the second byte of the status.
void clear_changed_flag(std::string& packet, std::size_t status_at) {
  packet[status_at + 1] = static_cast<char>(packet[status_at + 1] & ~(status::session_changed >> 8));
}

/// Gives the entries that are not hidden. Each is a type and a string, which for a variable holds its name
/// and its value.
std::string sift_entries(Reader& entries, HiddenTracking hidden, Tracked& tracked) {
  std::string kept;
  while (!entries.empty()) {
    const std::string_view from = entries.rest();
    const auto type = static_cast<TrackerType>(entries.u8());
    Reader data(entries.lenenc_string());
    bool is_hidden = hidden.all;
    if (type == TrackerType::state_change) {
      tracked.state_changed = true;
      is_hidden = is_hidden || hidden.state_change;
    } else if (type == TrackerType::variable && data.lenenc_string() == "last_gtid") {
      tracked.last_gtid = data.lenenc_string();
      is_hidden = is_hidden || hidden.last_gtid;
    }
    if (!is_hidden) kept += from.substr(0, from.size() - entries.rest().size());
  }
  return kept;
}

}  // namespace

// After its warnings, an OK with the flag has a message, even an empty one, and then the entries as one
// string.
Tracked read_tracking(std::string_view payload, Capabilities capabilities, HiddenTracking hidden) {
  Tracked tracked{.shown = std::string(payload)};
  const bool is_eof = payload.starts_with(marker::eof);
  const auto ok = is_eof || payload.starts_with(marker::ok) ? parse_ok(payload, capabilities) : std::nullopt;
  if (!ok || (ok->status & status::session_changed) == 0) return tracked;
  if (is_eof && (capabilities & capability::deprecate_eof) == 0) {
    tracked.state_changed = true;
    // MariaDB leaves the flag here even for a client without the capability, so `all` does not clear it.
    if (hidden.state_change || hidden.last_gtid) clear_changed_flag(tracked.shown, 3);
    return tracked;
  }

  Reader in(payload.substr(1));
  const auto offset = [&] { return payload.size() - in.rest().size(); };
  in.lenenc();
  in.lenenc();
  const std::size_t status_at = offset();
  in.u32();
  const std::size_t message_at = offset();
  const bool has_message = !in.lenenc_string().empty();
  const std::size_t entries_at = offset();
  Reader entries(in.lenenc_string());
  const std::size_t size = entries.rest().size();
  const std::string kept = sift_entries(entries, hidden, tracked);
  if (!in.ok() || !entries.ok() || (kept.size() == size && !hidden.all)) return tracked;
  tracked.shown.resize(has_message || !kept.empty() ? entries_at : message_at);
  if (kept.empty())
    clear_changed_flag(tracked.shown, status_at);
  else
    put_lenenc_string(tracked.shown, kept);
  return tracked;
}

}  // namespace rowstash::wire
