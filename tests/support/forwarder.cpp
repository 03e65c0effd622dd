#include "support/forwarder.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <list>

#include "support/database.hpp"
#include "support/net.hpp"

namespace rowstash::test {
namespace {

void switch_on(int descriptor, int level, int option) {
  const int on = 1;
  setsockopt(descriptor, level, option, &on, sizeof on);
}

/// Empty at the end.
std::string read_some(int from) {
  std::array<char, 65536> bytes;
  return {bytes.data(),
          static_cast<std::size_t>(std::max<ssize_t>(read(from, bytes.data(), bytes.size()), 0))};
}

bool send_all(int to, const std::string& bytes) {
  return !bytes.empty() && send(to, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

struct Forwarded {
  Forwarded(int accepted, std::uint16_t target, std::uint8_t host) : near(accepted), far(target, host) {
    for (const int end : {near, far.descriptor()}) switch_on(end, IPPROTO_TCP, TCP_NODELAY);
  }
  ~Forwarded() { close(near); }

  /// These give false once either end has closed.
  bool pass_request(const auto& time_for) {
    constexpr char binlog_dump = 0x12;
    const std::string bytes = read_some(near);
    carries_log = carries_log || (bytes.size() > 4 && bytes[3] == 0 && bytes[4] == binlog_dump);
    due = std::chrono::steady_clock::now() + time_for(bytes);
    return send_all(far.descriptor(), bytes);
  }
  void take_reply() { held.emplace_back(std::chrono::steady_clock::now(), read_some(far.descriptor())); }
  bool pass_replies(std::chrono::milliseconds log_delay) {
    for (; !held.empty(); held.pop_front()) {
      if ((carries_log ? held.front().first + log_delay : due) > std::chrono::steady_clock::now()) break;
      if (!send_all(near, held.front().second)) return false;
    }
    return true;
  }

  int near;
  Socket far;
  bool carries_log = false;
  std::chrono::steady_clock::time_point due;  ///< Of the reply to the last command.
  std::deque<std::pair<std::chrono::steady_clock::time_point, std::string>> held;
};

}  // namespace

Forwarder::Forwarder(std::vector<std::uint16_t> targets, std::uint8_t host)
    : port_(free_port()),
      host_(host),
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

void Forwarder::pace(std::string text, std::chrono::milliseconds time) {
  const std::lock_guard lock(mutex_);
  paced_text_ = std::move(text);
  paced_time_ = time;
}

std::chrono::milliseconds Forwarder::time_for(const std::string& command) {
  const std::lock_guard lock(mutex_);
  return command.find(paced_text_) != std::string::npos ? paced_time_ : std::chrono::milliseconds();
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
  const auto time_for_command = [this](const std::string& command) { return time_for(command); };
  while (!stopping_) {
    std::vector<pollfd> ends{{listener_, POLLIN, 0}};
    for (const Forwarded& each : open)
      ends.insert(ends.end(), {{each.near, POLLIN, 0}, {each.far.descriptor(), POLLIN, 0}});
    const bool holds_back =
        std::ranges::any_of(open, [](const Forwarded& each) { return !each.held.empty(); });
    poll(ends.data(), ends.size(), holds_back ? 1 : 20);
    std::size_t at = 1;
    for (auto each = open.begin(); each != open.end(); at += 2) {
      if (ends[at + 1].revents != 0) each->take_reply();
      const bool lives =
          (ends[at].revents == 0 || each->pass_request(time_for_command)) && each->pass_replies(log_delay_);
      each = lives ? std::next(each) : open.erase(each);
    }
    if (ends[0].revents != 0)
      open.emplace_back(accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC), next_target(), host_);
  }
}

}  // namespace rowstash::test
