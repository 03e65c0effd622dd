// Values of the binary protocol as text that other programs can read, and back. No I/O.
#pragma once

#include "wire/result_set.hpp"

namespace rowstash::store {

/// Numbers in decimal, and dates and times as SQL writes them, less any parts that the value leaves out.
/// Other types are already text, or plain bytes.
std::string cell_to_text(std::string_view cell, const wire::Column& column);
/// The inverse. Text that cell_to_text did not make gives some other value, which the row's checksum catches.
std::string cell_from_text(std::string_view text, const wire::Column& column);

}  // namespace rowstash::store
