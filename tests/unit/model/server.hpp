// The world's server, as the proxy's connections reach it.
#pragma once

#include "io/stream.hpp"
#include "support/fake_probe.hpp"
#include "world.hpp"

namespace rowstash::test {

/// Anything may happen before it runs a command, and again before it replies.
class FakeServer {
 public:
  static constexpr wire::Capabilities capabilities =
      fake_capabilities | wire::capability::with_schema | wire::capability::secure_connection |
      wire::capability::plugin_auth | wire::capability::connect_attributes;
  static constexpr std::uint16_t not_supported = 1235;

  struct Connection {
    wire::Hello hello;
    std::optional<std::size_t> client;  ///< Nothing on a pool's connection.
    int grants = Answer::fixed_grants;
    FakeVariables variables;  ///< The schema is one of them.
    bool autocommit = true, in_transaction = false;
    std::optional<std::size_t> snapshot;
    std::optional<std::size_t> replica;  ///< Nothing on the followed server.

    std::uint16_t status() const;
    void reset();
  };

  /// What the server and one of the model's clients know of each other, past the proxy.
  struct Client {
    std::shared_ptr<const Connection> connection;  ///< That of its last login, unless it is pooled.
    std::size_t written = 0;       ///< The state after its last write that the proxy saw the end of.
    bool was_dropped = false;      ///< The server closed its connection in place of a write's OK.
    std::size_t first_policy = 0;  ///< The policy that held when it sent its last command.
  };

  explicit FakeServer(World& world);

  /// For the hello of that client, and for its write.
  static std::string attributes_of(std::size_t client);
  static std::string write_of(std::size_t client);

  std::map<std::size_t, Client> clients;
  std::shared_ptr<const Connection> last_pooled_transaction;

 private:
  using ConnectionPtr = std::shared_ptr<Connection>;

  io::Task<> serve(int descriptor, std::optional<std::size_t> replica);
  std::string greeting();
  void log_in(const ConnectionPtr& connection, wire::Hello hello);
  /// Each gives the frames of its reply.
  std::string run(const ConnectionPtr& connection, std::string_view command);
  std::string run_query(const ConnectionPtr& connection, std::string_view sql);
  std::string probe(const Connection& connection, std::string_view sql);
  std::string read(const Connection& connection, const Question& question) const;
  /// Gives whether the connection goes on.
  io::Task<bool> write(io::Stream& stream, Client& writer);

  World& world_;
  std::uint32_t last_id_ = 0;
  io::Loop loop_;
};

}  // namespace rowstash::test
