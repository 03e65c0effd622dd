#include "client/load_connection.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <cstring>
#include <system_error>

#include "wire/commands.hpp"
#include "wire/handshake.hpp"
#include "wire/password_proof.hpp"

namespace rowstash::bench {
namespace {

namespace capability = wire::capability;

constexpr wire::Capabilities transactions = 1 << 13, several_results = 1 << 17;
constexpr wire::Capabilities link_capabilities =
    capability::not_mariadb | capability::long_flag | capability::with_schema | capability::protocol_41 |
    capability::secure_connection | capability::plugin_auth | transactions | several_results;

[[noreturn]] void throw_errno(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

std::string scramble(std::string_view password, std::string_view nonce) {
  return wire::password_proof(wire::native_password, password, nonce.substr(0, wire::nonce_size));
}

std::string hello(const Endpoint& endpoint, std::string_view nonce) {
  constexpr std::uint8_t utf8mb4_general_ci = 45;
  std::string out;
  wire::put_fixed(out, link_capabilities | (endpoint.tls ? capability::tls : 0), 4);
  wire::put_fixed(out, 1 << 30, 4);
  wire::put_fixed(out, utf8mb4_general_ci, 1);
  out.resize(wire::hello_prefix_size);
  out.append(endpoint.user).push_back('\0');
  wire::put_lenenc_string(out, scramble(endpoint.password, nonce));
  out.append(endpoint.schema).push_back('\0');
  out.append("mysql_native_password").push_back('\0');
  return out;
}

template <typename Value>
void set_option(int socket, int level, int name, Value value) {
  if (setsockopt(socket, level, name, &value, sizeof value) != 0) throw_errno("setsockopt");
}

}  // namespace

Descriptor::Descriptor(int descriptor, const char* what) : descriptor_(descriptor) {
  if (descriptor < 0) throw_errno(what);
}

Descriptor::~Descriptor() {
  close(descriptor_);
}

// The column count, a definition for each column and an EOF come before the rows, and an EOF after them.
std::string_view RawReply::rows() const {
  constexpr std::size_t eof_size = wire::header_size + 5;
  if (row_count == 0) return {};
  std::string_view rest = bytes;
  for (auto left = wire::Reader(rest.substr(wire::header_size)).lenenc() + 2; left > 0; --left)
    rest.remove_prefix(wire::header_size + wire::payload_size(rest));
  return rest.substr(0, rest.size() - eof_size);
}

std::vector<std::vector<std::string>> RawReply::table() const {
  std::vector<std::vector<std::string>> found;
  wire::for_each_payload(rows(), [&](std::string_view payload) {
    auto& cells = found.emplace_back();
    for (wire::Reader in(payload); !in.empty();)
      cells.emplace_back(in.rest().starts_with('\xFB') ? in.bytes(1).substr(1) : in.lenenc_string());
  });
  return found;
}

std::int64_t RawReply::number() const {
  return std::stoll(table().at(0).at(0));
}

LoadConnection::LoadConnection(const Endpoint& endpoint, Path path)
    : endpoint_(endpoint),
      socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"),
      tracker_({}, link_capabilities),
      buffer_(1024) {
  set_option(descriptor(), IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(descriptor(), SOL_SOCKET, SO_RCVTIMEO, timeval{.tv_sec = 300});
  if (path == Path::narrow) {
    set_option(descriptor(), IPPROTO_TCP, TCP_MAXSEG, 1400);
    set_option(descriptor(), SOL_SOCKET, SO_RCVBUF, 16 << 10);
  }
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(endpoint.port)};
  if (inet_pton(AF_INET, endpoint.host.c_str(), &address.sin_addr) != 1)
    throw std::runtime_error(fmt::format("{} is not an IPv4 address", endpoint.host));
  if (connect(descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw_errno(fmt::format("connecting to {}:{}", endpoint.host, endpoint.port));
}

void LoadConnection::write(std::uint8_t sequence, std::string_view payload) {
  output_.clear();
  wire::put_frame(output_, sequence, payload);
  if (state_ == State::ready && wire::command_of(payload) == wire::Command::execute)
    std::memcpy(&output_[wire::header_size + 1], &statement_id_, sizeof statement_id_);
  const auto sent = tls_ ? SSL_write(tls_.get(), output_.data(), static_cast<int>(output_.size()))
                         : ::send(descriptor(), output_.data(), output_.size(), MSG_NOSIGNAL);
  if (sent < std::ssize(output_)) throw_errno("sending a command");
}

void LoadConnection::start_tls() {
  static const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  tls_.reset(SSL_new(context.get()), SSL_free);
  SSL_set_fd(tls_.get(), descriptor());
  SSL_set_read_ahead(tls_.get(), 1);
  if (SSL_connect(tls_.get()) != 1) throw std::runtime_error("a TLS handshake failed");
  // An event loop is not told of the part of a record that a read had no room for.
  buffer_.resize(SSL3_RT_MAX_PLAIN_LENGTH);
}

void LoadConnection::send(std::string_view payload) {
  write(0, payload);
  tracker_ = {payload, link_capabilities};
  filled_ = tracked_ = 0;
  state_ = tracker_.done() ? State::ready : State::replying;
}

void LoadConnection::close_statement() {
  write(0, wire::encode_close(statement_id_));
}

bool LoadConnection::receive() {
  if (filled_ == buffer_.size()) buffer_.resize(filled_ * 2);
  const std::size_t room = buffer_.size() - filled_;
  const auto count = tls_ ? SSL_read(tls_.get(), &buffer_[filled_], static_cast<int>(room))
                          : recv(descriptor(), &buffer_[filled_], room, 0);
  if (count < 0) throw_errno("waiting for a reply");
  if (count == 0) throw std::runtime_error("the other end closed a connection");
  filled_ += static_cast<std::size_t>(count);
  const std::string_view input(buffer_.data(), filled_);
  if (state_ < State::ready) {
    if (const auto frame = wire::first_frame(input)) on_login_packet(*frame);
    return state_ == State::ready;
  }
  tracked_ += tracker_.feed(input.substr(tracked_));
  if (tracker_.malformed() || state_ == State::ready) throw std::runtime_error("a reply is malformed");
  if (!tracker_.done()) return false;
  if (tracker_.outcome().error != 0) {
    std::string_view last;
    wire::for_each_payload(input, [&](std::string_view payload) { last = payload; });
    throw std::runtime_error("a statement failed: " + wire::parse_error(last).message);
  }
  if (tracker_.outcome().statement_id != 0) statement_id_ = tracker_.outcome().statement_id;
  state_ = State::ready;
  return true;
}

void LoadConnection::on_login_packet(const wire::Frame& frame) {
  filled_ = 0;
  if (frame.payload.starts_with(wire::marker::error))
    throw std::runtime_error("a login failed: " + wire::parse_error(frame.payload).message);
  if (state_ == State::greeting) {
    const auto parsed = wire::parse_greeting(frame.payload);
    if (!parsed) throw std::runtime_error("the greeting is not MySQL's");
    greeting_ = frame.payload;
    state_ = State::login;
    const std::string answer = hello(endpoint_, parsed->nonce);
    if (endpoint_.tls) {
      write(1, std::string_view(answer).substr(0, wire::hello_prefix_size));
      start_tls();
    }
    write(endpoint_.tls ? 2 : 1, answer);
  } else if (frame.payload.starts_with(wire::marker::ok)) {
    state_ = State::ready;
  } else {
    wire::Reader plugin_switch(frame.payload);
    plugin_switch.u8();
    if (plugin_switch.nul_string() != "mysql_native_password")
      throw std::runtime_error("the benchmark logs in only with mysql_native_password");
    write(frame.sequence + 1, scramble(endpoint_.password, plugin_switch.rest()));
  }
}

RawReply LoadConnection::wait() {
  while (state_ != State::ready) receive();
  return reply();
}

RawReply LoadConnection::command(std::string_view payload) {
  wait();
  send(payload);
  return wait();
}

RawReply LoadConnection::query(std::string_view sql) {
  return command(query_command(sql));
}

std::string query_command(std::string_view sql) {
  return wire::encode_query(sql, link_capabilities);
}

std::string prepare_command(std::string_view sql) {
  return static_cast<char>(wire::Command::prepare) + std::string(sql);
}

std::string execute_command(const std::vector<std::int64_t>& arguments) {
  std::string values;
  for (const std::int64_t argument : arguments)
    wire::put_fixed(values, static_cast<std::uint64_t>(argument), 8);
  std::vector<wire::Parameter> parameters;
  for (wire::Reader in(values); !in.empty();)
    parameters.push_back({.type = wire::Type::big, .is_null = false, .bytes = in.bytes(8)});
  return wire::encode_execute(0, parameters, link_capabilities);
}

}  // namespace rowstash::bench
