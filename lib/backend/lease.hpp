// One client's use of a pool.
#pragma once

#include "backend/pool.hpp"

namespace rowstash::backend {

/// It holds at most one connection, which is then in `server`. It belongs to one loop, and closes what it
/// holds when it is destroyed.
class Lease {
 public:
  using Need = engine::Lending::Need;
  /// Why there is no connection, as an error for the client.
  using Failure = std::optional<wire::Error>;

  /// The kind's `server` is filled in for each connection.
  Lease(PoolPtr pool, ServerConnection& server, engine::ConnectionKind kind);
  Lease(const Lease&) = delete;
  ~Lease();

  const PoolPtr& pool() const { return pool_; }
  const engine::ConnectionKind& kind() const { return kind_; }
  /// Null while it holds none.
  PooledConnection* connection() const { return connection_.get(); }
  /// These two are about the connection that it holds. The second asks the kernel.
  bool leads_elsewhere() const;
  bool is_usable() const;
  bool has_spare_place() const { return place_.value_or(Need::ordinary) != Need::ordinary; }

  /// What the server says to a login with the right password: a recent answer, or a new one. Where the
  /// connection that this takes is of no client's kind, `keep` is false. The login's kind is filled in.
  io::Task<engine::LoginVerdict> judge_login(engine::LoginCase login, bool keep = true);

  /// The last such verdict that was an OK, for if_down.
  std::optional<engine::LoginVerdict> last_good_login(engine::LoginCase login) const {
    login.kind = kind_now();
    return pool_->last_accepted(login);
  }

  /// Waits for a connection that is open and of the kind. A new one starts in `schema`.
  io::Task<Failure> borrow(engine::Lending::Want want, std::string schema, io::Interrupt interrupt);
  /// Gives the connection a new session. Only a new connection runs init_connect.
  io::Task<Failure> renew(std::string schema, bool reconnect);
  /// The connection's capabilities have changed, and so have those that the client needs.
  void set_capabilities(wire::Capabilities capabilities);
  void give_back(session::ServerState state);
  /// Closes the connection, and frees its place.
  void discard();

  /// For the counts.
  void set_tie(session::Tie tie);
  /// Whether the connection may stay for now, as nobody waits. If so, `recall` is called on this loop when
  /// somebody does.
  bool linger();
  void on_recall(std::function<void()> recall);

 private:
  io::Task<Failure> await_place(const engine::Lending::Want& want, io::Interrupt interrupt);
  /// Logs in for the place that it has. While the server allows no more connections, it tries for max_wait.
  io::Task<LoginEnd> open(std::string schema, engine::PoolPassword password = {});
  io::Task<LoginEnd> try_open(std::string schema, engine::PoolPassword password = {});
  io::Task<Failure> replace_outdated(std::string schema);
  void begin_session(std::string_view schema, const LoginEnd& end, cache::Time asked, std::uint64_t epoch);
  void leave(session::ServerState state);
  bool needs_replacing(cache::Time now);
  void hold(PooledConnectionPtr connection);
  PooledConnectionPtr let_go();
  void free_place(PooledConnectionPtr connection);
  Failure fail(const LoginEnd& end);
  engine::ConnectionKind kind_now() const;

  const PoolPtr pool_;
  ServerConnection& server_;
  engine::ConnectionKind kind_;
  std::optional<Need> place_;
  PooledConnectionPtr connection_;
  session::Tie tie_ = session::Tie::none;
  std::shared_ptr<std::function<void()>> recall_;
  bool lingers_ = false;
};

}  // namespace rowstash::backend
