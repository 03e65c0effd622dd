// Gets a pooled client a server connection when it needs one, and gives that back as engine::Borrowing says.
#pragma once

#include "engine/borrowing.hpp"
#include "proxy/server_link.hpp"

namespace rowstash::proxy {

class PooledLink final : public ServerLink {
 public:
  PooledLink(const Ends& ends, KillSwitches::Switch& kill_switch, std::unique_ptr<backend::Lease> lease);
  ~PooledLink() override;

  const backend::Lease* lease() const override { return lease_.get(); }
  io::Task<> begin() override;
  io::Task<> acquire() override;
  void after_command() override;
  bool is_settled() const override { return !session_.server.exists; }
  io::Task<> settle() override;
  bool is_bound() const override { return binds(tie_); }
  bool keep_house(Activity activity, cache::Time now) override;
  io::Task<bool> outlive(const engine::ServerLoss& loss) override;
  io::Task<> finish() override;
  void drop() override;

 private:
  io::Task<> borrow(backend::Lease::Need need);
  /// Gives false if the server has refused to tell what the client has left there.
  io::Task<bool> part();
  io::Task<bool> fetch_what_is_left();
  void give_back();
  void set_tie(session::Tie tie);

  KillSwitches::Switch& kill_switch_;
  const std::unique_ptr<backend::Lease> lease_;
  engine::Borrowing borrowing_{cache::Clock::now()};
  session::Tie tie_ = session::Tie::none;  ///< As it was after the last command.
  bool is_checked_ = false;                ///< The connection was seen to be open, for the command in hand.
};

}  // namespace rowstash::proxy
