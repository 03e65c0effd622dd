// The link of a client without a pool, which keeps the connection that it logged in on.
#pragma once

#include "proxy/server_link.hpp"

namespace rowstash::proxy {

/// If that connection is lost in an outage, the client stays for hits and can never have another.
class OwnLink final : public ServerLink {
 public:
  using ServerLink::ServerLink;

  std::optional<wire::Error> before_command() override;
  io::Task<> acquire() override;
  bool keep_house(Activity activity, cache::Time now) override;
  io::Task<bool> outlive(const engine::ServerLoss& loss) override;
  io::Task<> quit(std::string_view payload) override;

 private:
  bool is_left_behind() const;
  void close_kept_statements(cache::Time now);
};

}  // namespace rowstash::proxy
