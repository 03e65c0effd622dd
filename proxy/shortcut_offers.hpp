// Offers a client's statement to the shortcuts, and lends them its connection.
#pragma once

#include "proxy/reads.hpp"

namespace rowstash::proxy {

/// The understood statement in hand, as a shortcut sees it.
shortcut::OfferedStatement describe_statement(const session::Session& session, const session::Shapes& shapes,
                                              const policy::Policy& policy);

/// For one statement.
class ShortcutOffer final : private shortcut::Channel {
 public:
  ShortcutOffer(engine::ThreadState& thread, const Relay::Ends& ends, Executor& executor, Reads& reads,
                const policy::Policy& policy)
      : thread_(thread),
        ends_(ends),
        session_(ends.session),
        executor_(executor),
        reads_(reads),
        policy_(policy) {}

  /// Gives whether one of the shortcuts has answered the client.
  io::Task<bool> make(io::Interrupt kill_switch);

 private:
  std::optional<engine::Read> plan(std::string text, std::vector<wire::Parameter> parameters) override;
  cache::EntryPtr in_memory(const engine::Read& read) override;
  io::Task<bool> may_serve(const engine::Read& read, cache::EntryPtr entry) override;
  io::Task<cache::EntryPtr> look_up(const engine::Read& read) override { return find(read, false); }
  io::Task<cache::EntryPtr> fetch(const engine::Read& read) override { return find(read, true); }
  bool fetched_too_much() const override { return too_much_; }
  io::Task<Relayed> relay() override;

  io::Task<cache::EntryPtr> find(const engine::Read& read, bool may_ask);
  io::Task<> send(shortcut::Answer answer);

  engine::ThreadState& thread_;
  const Relay::Ends& ends_;
  session::Session& session_;
  Executor& executor_;
  Reads& reads_;
  const policy::Policy& policy_;
  bool asked_server_ = false;
  bool too_much_ = false;
  std::chrono::microseconds saved_{0};  ///< What the server once took over the entries that were found.
  cache::Clock::duration server_time_{};
};

}  // namespace rowstash::proxy
