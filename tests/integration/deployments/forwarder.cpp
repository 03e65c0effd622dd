#include "forwarder.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <list>

#include "support/database.hpp"
#include "support/net.hpp"

namespace rowstash::test {
namespace {

void switch_on(int descriptor, int level, int option) {
  const int on = 1;
  setsockopt(descriptor, level, option, &on, sizeof on);
}

struct Forwarded {
  Forwarded(int accepted, std::uint16_t target) : near(accepted), far(target) {
    for (const int end : {near, far.descriptor()}) switch_on(end, IPPROTO_TCP, TCP_NODELAY);
  }
  ~Forwarded() { close(near); }

  int near;
  Socket far;
};

/// False once either end has closed.
bool pass_on(const pollfd& from, int to) {
  if (from.revents == 0) return true;
  std::array<char, 65536> bytes;
  const ssize_t size = read(from.fd, bytes.data(), bytes.size());
  return size > 0 && send(to, bytes.data(), static_cast<std::size_t>(size), MSG_NOSIGNAL) == size;
}

}  // namespace

Forwarder::Forwarder(std::vector<std::uint16_t> targets)
    : port_(free_port()),
      listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      targets_(std::move(targets)) {
  const sockaddr_in address{AF_INET, htons(port_), {htonl(INADDR_LOOPBACK)}, {}};
  switch_on(listener_, SOL_SOCKET, SO_REUSEADDR);
  if (bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener_, 64) != 0)
    throw std::runtime_error("the forwarder cannot listen");
  thread_ = std::thread([this] { run(); });
}

Forwarder::~Forwarder() {
  stopping_ = true;
  thread_.join();
  close(listener_);
}

void Forwarder::lead_to(std::vector<std::uint16_t> targets) {
  const std::lock_guard lock(mutex_);
  targets_ = std::move(targets);
}

std::string Forwarder::url() const {
  return std::string("mysql://") + service_account + ":" + account_password + "@" + loopback(port_);
}

std::uint16_t Forwarder::next_target() {
  const std::lock_guard lock(mutex_);
  return targets_[accepted_++ % targets_.size()];
}

void Forwarder::run() {
  std::list<Forwarded> open;
  while (!stopping_) {
    std::vector<pollfd> ends{{listener_, POLLIN, 0}};
    for (const Forwarded& each : open)
      ends.insert(ends.end(), {{each.near, POLLIN, 0}, {each.far.descriptor(), POLLIN, 0}});
    poll(ends.data(), ends.size(), 20);
    std::size_t at = 1;
    for (auto each = open.begin(); each != open.end(); at += 2) {
      const bool lives = pass_on(ends[at], ends[at + 1].fd) && pass_on(ends[at + 1], ends[at].fd);
      each = lives ? std::next(each) : open.erase(each);
    }
    if (ends[0].revents != 0)
      open.emplace_back(accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC), next_target());
  }
}

}  // namespace rowstash::test
