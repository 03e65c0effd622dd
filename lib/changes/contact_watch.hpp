// Asks the server again and again whether it is there, for if_down.
#pragma once

#include "changes/connection_thread.hpp"
#include "engine/contact.hpp"
#include "io/task.hpp"

namespace rowstash::changes {

/// Its question takes no lock, so a server that is only busy does not count as down.
class ContactWatch {
 public:
  ContactWatch(mysql::FollowedServer& server, engine::Contact& contact);
  ~ContactWatch();

 private:
  void watch(mysql::Connection& connection);
  void on_failure(const std::exception& error);
  void on_answer(cache::Time asked);

  engine::Contact& contact_;
  bool is_connected_ = false, said_down_ = false;  ///< The thread's own.
  ConnectionThread thread_;
};

/// After a failure that may have been the first sign of it: whether the server turns out to be down. Call it
/// only while there is a ContactWatch.
io::Task<bool> turns_out_down(const engine::Contact& contact);

}  // namespace rowstash::changes
