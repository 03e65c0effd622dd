// A statement shape as a line that people can read.
#pragma once

#include "session/shapes.hpp"

namespace rowstash::advice {

/// Each long select list is cut down to its start, so that FROM and WHERE show. If the rest is still over
/// `longest` bytes, it is cut there and marked.
std::string shortened(const session::ShapeName& shape, std::size_t longest);
/// As "shop.orders, shop.items".
std::string tables_of(const session::ShapeName& shape);

}  // namespace rowstash::advice
