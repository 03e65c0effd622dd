#pragma once

#include "policy/config.hpp"
#include "support/files.hpp"

namespace rowstash::test {

/// Loads a file of this text, with the server given by a flag.
inline policy::Config load_text(std::string_view text,
                                const policy::Overrides& flags = {{"mysql", "mysql://u:p@db"}}) {
  static const TempFolder folder;
  return policy::load(folder.write("rowstash.toml", text), flags);
}

}  // namespace rowstash::test
