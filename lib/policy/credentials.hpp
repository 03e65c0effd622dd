// The user and password of a URL, which a reload may replace while connections are being made with them.
#pragma once

#include <memory>
#include <string>

namespace rowstash::policy {

struct Credentials {
  std::string user, password;
  bool operator==(const Credentials&) const = default;
};

/// All copies of one hold the same credentials, and so see its renewal. Thread-safe.
class SharedCredentials {
 public:
  SharedCredentials() : SharedCredentials("", "") {}
  SharedCredentials(std::string user, std::string password);

  Credentials get() const;
  /// Gives whether they differed.
  bool renew(Credentials credentials) const;
  bool operator==(const SharedCredentials& other) const { return get() == other.get(); }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace rowstash::policy
