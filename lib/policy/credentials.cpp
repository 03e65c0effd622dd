#include "policy/credentials.hpp"

#include <mutex>
#include <utility>

namespace rowstash::policy {

struct SharedCredentials::State {
  std::mutex mutex;
  Credentials current;
};

SharedCredentials::SharedCredentials(std::string user, std::string password)
    : state_(std::make_shared<State>()) {
  state_->current = {std::move(user), std::move(password)};
}

Credentials SharedCredentials::get() const {
  const std::lock_guard lock(state_->mutex);
  return state_->current;
}

bool SharedCredentials::renew(Credentials credentials) const {
  const std::lock_guard lock(state_->mutex);
  std::swap(state_->current, credentials);
  return state_->current != credentials;
}

}  // namespace rowstash::policy
