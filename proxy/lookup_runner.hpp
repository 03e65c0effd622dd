// Carries out what an engine::Lookup asks for.
#pragma once

#include "engine/lookup.hpp"
#include "proxy/own_queries.hpp"

namespace rowstash::proxy {

/// One for each client.
class LookupRunner {
 public:
  using Next = engine::Lookup::Next;

  LookupRunner(Worker& worker, const session::Session& session, backend::ServerConnection& server,
               OwnQueries& own, const io::Interrupt& kill_switch)
      : services_(worker.services),
        thread_(worker.state),
        session_(session),
        server_(server),
        own_(own),
        kill_switch_(kill_switch) {}

  /// Follows its steps from `next` until it serves, misses or is interrupted.
  io::Task<Next> follow(engine::Lookup& lookup, Next next);
  /// Before a read that is to fill.
  io::Task<> take_stamp(engine::Lookup& lookup);
  /// Right after that read. Gives the entry, whether or not it was fit to keep, or null.
  io::Task<cache::EntryPtr> fill(engine::Lookup& lookup, wire::ResultSet result);

  /// Ends any wait for another connection's read, since the server has left.
  void wake() {
    if (const auto event = waiting_.lock()) event->set();
  }

 private:
  io::Task<engine::Lookup::Wake> await_shared_read(const engine::Lookup& lookup);

  Services& services_;
  engine::ThreadState& thread_;
  const session::Session& session_;
  backend::ServerConnection& server_;
  OwnQueries& own_;
  const io::Interrupt& kill_switch_;
  std::weak_ptr<io::Event> waiting_;
};

}  // namespace rowstash::proxy
