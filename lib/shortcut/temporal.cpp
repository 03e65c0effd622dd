#include "shortcut/temporal.hpp"

#include <fmt/format.h>

namespace rowstash::shortcut {

// A value leaves out its trailing fields where they are zero, and a Reader gives zero past its end.
std::string temporal_text(std::string_view bytes, wire::Type type) {
  wire::Reader in(bytes);
  std::string text;
  std::uint64_t hours = 0;
  if (type == wire::Type::time) {
    if (in.u8() != 0) text = "-";
    hours = std::uint64_t{in.u32()} * 24;
  } else {
    const unsigned year = in.u16(), month = in.u8(), day = in.u8();
    text = fmt::format("{:04}-{:02}-{:02} ", year, month, day);
  }
  hours += in.u8();
  const unsigned minutes = in.u8(), seconds = in.u8(), microseconds = in.u32();
  return text + fmt::format("{:02}:{:02}:{:02}.{:06}", hours, minutes, seconds, microseconds);
}

}  // namespace rowstash::shortcut
