#include "proxy/services.hpp"

namespace rowstash::proxy {

std::vector<std::unique_ptr<shortcut::Shortcut>> make_shortcuts(Services& /*services*/) {
  return {};
}

}  // namespace rowstash::proxy
