// The statement shapes that save, and that still take, most of the server's time.
#pragma once

#include "proxy/services.hpp"

namespace rowstash::proxy::admin {

struct TopShape {
  std::string statement;  ///< Without its literals, as valid UTF-8, and cut short if it is long.
  session::ShapeCounts counts;
  std::string advice;  ///< On counts.reason.
};

struct Top {
  std::vector<TopShape> saved, spent;  ///< The greatest first.
};

/// Over all workers, with at most `most` in each list.
io::Task<Top> gather_top(Services& services, std::size_t most);

/// What to do about the last miss of a shape. Empty if it had none.
std::string_view advice_on(const session::Shape& shape);

/// Less any bytes that are not UTF-8, which a client of another character set may have sent.
std::string valid_utf8(std::string_view text);

}  // namespace rowstash::proxy::admin
