// Carries out a read: what its lookup asks for, and after a miss the read on the server and the fill.
#pragma once

#include "engine/lookup.hpp"
#include "proxy/relay.hpp"

namespace rowstash::proxy {

/// One for each client, and for each read that has none.
class Executor {
 public:
  using State = engine::Lookup::State;

  Executor(Worker& worker, session::Session& session, backend::ServerConnection& server, OwnQueries& own,
           const io::Interrupt& kill_switch)
      : worker_(worker),
        services_(worker.services),
        thread_(worker.state),
        session_(session),
        server_(server),
        own_(own),
        kill_switch_(kill_switch) {}

  /// Follows it from `state` to a hit, a miss or an interruption.
  io::Task<State> follow(engine::Lookup& lookup, State state);

  struct Fetched {
    cache::EntryPtr entry;  ///< Whether or not it was fit to keep. Null without a whole result.
    bool kept = false;
    bool is_too_large = false;
    std::uint16_t error = 0;
    cache::Clock::duration server_time{};
  };
  /// Stamps, sends and fills. With a `relay` it is the client's own command that is sent, and the client gets
  /// the reply. Without one, the read goes as a query of the proxy's own, to a replica if it may. If it was
  /// to check a hit, the two are compared.
  io::Task<Fetched> fetch(engine::Lookup& lookup, Relay* relay = nullptr);
  /// The same on a replica, for a lookup that has ended in this state. A `client` gets the reply. Nothing if
  /// the followed server has to answer.
  io::Task<std::optional<Fetched>> fetch_from_replica(engine::Lookup& lookup, State state,
                                                      const Relay::Ends* client);

  /// Ends any wait for another connection's read, since the server has left.
  void wake() {
    if (const auto event = waiting_.lock()) event->set();
  }

 private:
  io::Task<engine::Lookup::Wake> await_shared_read(const engine::Lookup& lookup);
  engine::Lookup::Wake wake_after_probe() const;
  /// Empty unless the server has answered for every scored table.
  io::Task<std::string> read_estimates(const engine::Read& read, OwnQueries::Effect effect);
  io::Task<> take_stamp(engine::Fill& fill);
  io::Task<Fetched> read_and_fill(engine::Lookup& lookup, Relay* relay);
  io::Task<> compare(engine::Lookup& lookup, cache::EntryPtr expected, const Fetched& fetched);
  io::Task<> compare_computed(engine::Lookup& lookup, const Fetched& fetched);
  io::Task<> report_mismatch(engine::Lookup& lookup, bool evicts);

  Worker& worker_;
  Services& services_;
  engine::ThreadState& thread_;
  session::Session& session_;
  backend::ServerConnection& server_;
  OwnQueries& own_;
  const io::Interrupt& kill_switch_;
  std::weak_ptr<io::Event> waiting_;
};

}  // namespace rowstash::proxy
