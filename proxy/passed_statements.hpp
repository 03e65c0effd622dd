// The shortcuts that passed on a statement of a client's transaction, and are owed word of how it ends.
#pragma once

#include "proxy/services.hpp"

namespace rowstash::proxy {

class PassedStatements {
 public:
  explicit PassedStatements(Services& services)
      : shortcuts_(services.shortcuts), connection_(++services.connections_opened) {}

  /// Unique in this process.
  std::uint64_t connection() const { return connection_; }
  bool any() const { return passed_by_ != 0; }
  bool by(std::size_t shortcut) const { return (passed_by_ >> shortcut & 1) != 0; }
  void set(std::size_t shortcut, bool passed) {
    passed_by_ = (passed_by_ & ~(1U << shortcut)) | (passed ? 1U << shortcut : 0);
  }

  /// See Shortcut::after_passed().
  io::Task<> tell(bool finished) {
    for (std::size_t i = 0; i < shortcuts_.size(); ++i)
      if (by(i)) co_await shortcuts_[i]->after_passed(connection_, finished);
    if (finished) passed_by_ = 0;
  }

 private:
  const std::vector<std::unique_ptr<shortcut::Shortcut>>& shortcuts_;
  const std::uint64_t connection_;
  std::uint32_t passed_by_ = 0;
};

}  // namespace rowstash::proxy
