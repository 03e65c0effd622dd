// The user and password of a URL, which a reload may replace while connections are being made with them.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace rowstash::policy {

struct Credentials {
  std::string user, password;
  bool operator==(const Credentials&) const = default;
};

/// All copies of one hold the same credentials, and so see its renewal. Thread-safe.
class SharedCredentials {
 public:
  SharedCredentials() = default;
  SharedCredentials(std::string user, std::string password) { renew({std::move(user), std::move(password)}); }

  Credentials get() const {
    const std::lock_guard lock(state_->mutex);
    return state_->current;
  }
  /// Gives whether they differed.
  bool renew(const Credentials& credentials) const {
    const std::lock_guard lock(state_->mutex);
    return std::exchange(state_->current, credentials) != credentials;
  }
  bool operator==(const SharedCredentials& other) const { return get() == other.get(); }

 private:
  struct State {
    std::mutex mutex;
    Credentials current;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace rowstash::policy
