#include "gate.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <utility>

#include "connection.hpp"

namespace rowstash::test {
namespace {

constexpr char com_query = 0x03;
constexpr std::size_t commands_kept = 40;
constexpr std::string_view error_of_interrupt = "\xff\x25\x05#70100";

/// Appends what has arrived, and gives false at the end.
bool take_bytes(int from, std::string& bytes) {
  std::array<char, 65536> buffer;
  const ssize_t got = recv(from, buffer.data(), buffer.size(), 0);
  if (got > 0) bytes.append(buffer.data(), static_cast<std::size_t>(got));
  return got > 0;
}

void give_bytes(int to, std::string_view bytes) {
  if (!bytes.empty()) send(to, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

/// QUIT, SEND_LONG_DATA and STMT_CLOSE have none.
bool gets_reply(std::string_view packet) {
  return packet.size() < 5 || packet[3] != 0 || (packet[4] != 0x01 && packet[4] != 0x18 && packet[4] != 0x19);
}

/// A query, INIT_DB or STMT_PREPARE. An execute is not among them, as the server keeps its types even if it
/// fails.
bool can_be_interrupted(std::string_view packet) {
  return packet[3] == 0 && (packet[4] == com_query || packet[4] == 0x02 || packet[4] == 0x16);
}

}  // namespace

struct Gate::Link {
  Link(int accepted, std::uint16_t server_port) : proxy(accepted), server(server_port) {
    const int on = 1;
    setsockopt(proxy, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(server.descriptor(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  ~Link() { close(proxy); }

  std::size_t first_size() const { return 4 + number_at(requests, 0, 3); }

  int proxy;
  Socket server;
  std::string id;        ///< The server's for this connection.
  std::string requests;  ///< Those that have not been passed on.
  bool logged_in = false, is_app = false, proxy_left = false;
  bool awaits_reply = false, held = false, killed = false;
  bool feigns_interrupt = false;  ///< It has sent interrupted_statement, which has yet to be answered.
};

Gate::Gate(std::uint16_t server_port)
    : server_port_(server_port),
      port_(free_port()),
      listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      wakeup_(eventfd(0, EFD_CLOEXEC)) {
  const int on = 1;
  const sockaddr_in here{
      .sin_family = AF_INET, .sin_port = htons(port_), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  setsockopt(listener_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(listener_, reinterpret_cast<const sockaddr*>(&here), sizeof here) != 0 ||
      listen(listener_, SOMAXCONN) != 0)
    throw std::runtime_error("the gate cannot listen");
  thread_ = std::thread(&Gate::run, this);
}

Gate::~Gate() {
  stopping_ = true;
  wake();
  thread_.join();
  close(listener_);
  close(wakeup_);
}

void Gate::wake() const {
  eventfd_write(wakeup_, 1);
}

void Gate::hold(std::size_t count) {
  const std::lock_guard lock(mutex_);
  countdown_ = count;
  if (count == 0) return;
  counted_.clear();
  saw_real_interrupt_ = false;
}

bool Gate::saw_real_interrupt() const {
  const std::lock_guard lock(mutex_);
  return saw_real_interrupt_;
}

bool Gate::has_passed(std::string_view start) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(counted_, [&](const std::string& one) { return one.starts_with(start); });
}

std::string Gate::last_commands() const {
  const std::lock_guard lock(mutex_);
  std::string lines;
  for (const std::string& command : last_commands_) lines += "  sent on " + printable(command) + '\n';
  return lines;
}

bool Gate::is_holding() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(links_, &Link::held);
}

void Gate::stop_counting() {
  hold(0);
  wake();
}

void Gate::open(bool interrupts) {
  const std::lock_guard lock(mutex_);
  countdown_ = 0;
  for (Link& link : links_) {
    if (link.held && link.killed && interrupts && can_be_interrupted(link.requests))
      link.requests.replace(0, link.first_size(), framed(com_query + std::string(interrupted_statement)));
    link.held = link.killed = false;
  }
  wake();
}

/// Gives false once the proxy has left and all that it sent has been passed on.
bool Gate::pass_requests(Link& link) {
  constexpr std::size_t user_in_login = 36;
  if (!link.logged_in && link.requests.size() >= user_in_login) {
    link.logged_in = true;
    link.is_app = link.requests.compare(user_in_login, 4, "app\0", 4) == 0;
  }
  std::string passed;
  if (link.logged_in && !link.is_app) passed.swap(link.requests);
  while (link.is_app && !link.held && link.requests.size() >= 4 &&
         link.requests.size() >= link.first_size()) {
    if (countdown_ > 0 && link.awaits_reply) break;
    link.held = countdown_ > 0 && --countdown_ == 0;
    if (link.held) break;
    const std::string packet = link.requests.substr(0, link.first_size());
    link.requests.erase(0, packet.size());
    link.awaits_reply = gets_reply(packet);
    link.feigns_interrupt = link.feigns_interrupt || packet.ends_with(interrupted_statement);
    passed += packet;
    last_commands_.push_back(link.id + ": " + packet.substr(4, 160));
    if (last_commands_.size() > commands_kept) last_commands_.pop_front();
    if (countdown_ > 0) counted_.push_back(packet.substr(4));
  }
  for (Link& other : links_)
    if (other.held && boost::icontains(passed, "kill") && passed.find(' ' + other.id) != std::string::npos)
      other.killed = true;
  give_bytes(link.server.descriptor(), passed);
  return !link.proxy_left || link.held;
}

bool Gate::pass_reply(Link& link) {
  std::string bytes;
  if (!take_bytes(link.server.descriptor(), bytes)) return false;
  if (link.id.empty()) link.id = std::to_string(number_at(bytes, bytes.find('\0', 4) + 1, 4));
  if (bytes.find(error_of_interrupt) != std::string::npos && !std::exchange(link.feigns_interrupt, false))
    saw_real_interrupt_ = true;
  link.awaits_reply = false;
  give_bytes(link.proxy, bytes);
  return true;
}

void Gate::run() {
  while (!stopping_) {
    std::vector<pollfd> watched{{listener_, POLLIN, 0}, {wakeup_, POLLIN, 0}};
    for (const Link& link : links_) {
      watched.push_back({link.proxy_left ? -1 : link.proxy, POLLIN, 0});
      watched.push_back({link.server.descriptor(), POLLIN, 0});
    }
    poll(watched.data(), watched.size(), -1);

    const std::lock_guard lock(mutex_);
    eventfd_t wakeups = 0;
    if (watched[1].revents != 0) eventfd_read(wakeup_, &wakeups);
    const pollfd* ends = watched.data();
    links_.remove_if([&](Link& link) {
      ends += 2;
      if (ends[0].revents != 0) link.proxy_left = !take_bytes(link.proxy, link.requests);
      return (ends[1].revents != 0 && !pass_reply(link)) || !pass_requests(link);
    });
    if (watched[0].revents != 0)
      links_.emplace_back(accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC), server_port_);
  }
}

}  // namespace rowstash::test
