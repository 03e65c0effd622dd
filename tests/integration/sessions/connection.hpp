// A client that speaks the protocol by hand, since drivers hide most of a reply and choose the capabilities.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "step.hpp"
#include "support/net.hpp"

namespace rowstash::test {

/// One line for each packet, with all that must be the same on any connection.
struct Reply {
  std::vector<std::string> lines;
  unsigned error = 0;
  std::string message;  ///< An error's text may name a connection, so it is shown and not compared.
  bool lost = false;    ///< The connection ended, or stayed silent.
};

std::string little_endian(std::uint64_t value, std::size_t size);
std::uint64_t number_at(std::string_view bytes, std::size_t from, std::size_t size);
/// With other bytes than those of printable ASCII in hex.
std::string printable(std::string_view bytes);
std::string framed(const std::string& payload, unsigned sequence = 0);

/// A connection of the account "app". Each send() is followed by one receive().
class Connection {
 public:
  Connection(std::uint16_t port, const Step& login);

  void send(const Step& step);
  Reply receive(const Step& step);
  bool is_readable(std::chrono::microseconds wait) const;
  /// Skips what has been sent, and gives whether the other side then closed.
  bool ends() const;
  /// Makes the destructor send RST in place of FIN.
  void reset_at_close() const;
  std::uint32_t id() const { return id_; }

 private:
  struct Prepared {
    std::uint32_t id = 0;
    std::size_t parameters = 0;
    bool has_types = false;
  };

  std::string command(const Step& step);
  std::string execute_command(const Step& step);
  void write(const std::string& bytes) const;
  std::string next_packet();
  void read_login(Reply& reply);
  void read_prepared(const Step& step, Reply& reply);
  void read_results(Reply& reply);
  /// These give the status flags, which are zero after an error.
  unsigned read_definitions(std::size_t count, Reply& reply);
  unsigned read_rows(Reply& reply);
  unsigned note_end(const std::string& packet, Reply& reply);

  Socket socket_;
  bool tracks_, omits_eof_;
  std::string schema_;  ///< As the server last reported it.
  std::uint32_t id_ = 0;
  unsigned sequence_ = 0;
  std::string salt_, unread_;
  std::map<std::size_t, Prepared> prepared_;
};

}  // namespace rowstash::test
