#include "proxy/ports.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>
#include <sstream>

#include "cache/entry.hpp"
#include "policy/values.hpp"

namespace rowstash::proxy {
namespace {

std::string handover_name(const policy::Address& address) {
  return '\0' + ("rowstash/" + cache::result_id(address.text(), policy::Hash::sha256));
}

/// An abstract name has no permissions.
bool is_trusted(const io::Handle& connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == geteuid() || peer.uid == 0);
}

/// The sockets' names, one a line, and their descriptors in the same order.
struct SocketList {
  static constexpr std::size_t most = policy::most_listen_addresses + 2;

  explicit SocketList(std::string text) : names(std::move(text)) {}
  SocketList(const SocketList&) = delete;

  std::string names;
  iovec data{names.data(), names.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(most * sizeof(int))> control{};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

Ports::Ports(const policy::Config& config, bool take_over)
    : for_clients_(config.listen), handover_name_(handover_name(config.listen.front())) {
  Sockets inherited = take_over ? inherit() : Sockets();
  owns_files_ = !predecessor_;
  for (const policy::Address& address : for_clients_) open(address, inherited);
  if (config.http) open(*config.http, inherited);
  sockets_.insert(inherited.extract(handover_name_));
  try {
    if (!sockets_[handover_name_]) sockets_[handover_name_] = io::listen_on_path(handover_name_);
  } catch (const std::system_error& error) {
    spdlog::warn("no new process will be able to take this one's ports over: {}", error.what());
  }
}

void Ports::open(const policy::Address& address, Sockets& inherited) try {
  if (sockets_.insert(inherited.extract(address.text())).inserted) return;
  sockets_[address.text()] = address.is_socket_file() ? io::listen_on_path(address.host)
                                                      : io::listen_on_port(address.host, address.port);
} catch (const std::system_error& error) {
  const bool is_taken = error.code() == std::errc::address_in_use && !predecessor_;
  throw std::runtime_error(
      fmt::format("cannot listen on {}: {}{}", address.text(), error.code().message(),
                  is_taken ? "; to replace a Rowstash that runs there, add --take-over" : ""));
}

Ports::Sockets Ports::inherit() {
  for (auto address = for_clients_.begin(); !predecessor_ && address != for_clients_.end(); ++address)
    predecessor_ = io::connect_to_path(handover_name(*address), SOCK_STREAM);
  if (!predecessor_) return {};
  const timeval patience{.tv_sec = 10};
  setsockopt(predecessor_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  SocketList list(std::string(SocketList::most * 512, '\0'));
  const bool may_ask = is_trusted(predecessor_) || geteuid() == 0;
  const ssize_t size = may_ask ? recvmsg(predecessor_.get(), &list.message, MSG_CMSG_CLOEXEC) : 0;
  const cmsghdr* const header = size > 0 ? CMSG_FIRSTHDR(&list.message) : nullptr;
  if (header == nullptr)
    throw std::runtime_error(
        "the running Rowstash did not hand its ports over; it must run as the same user, and be neither "
        "stopping "
        "nor being replaced");
  std::vector<int> descriptors((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
  std::memcpy(descriptors.data(), CMSG_DATA(header), descriptors.size() * sizeof(int));
  std::istringstream names(list.names.substr(0, static_cast<std::size_t>(size)));
  Sockets sockets;
  for (const int descriptor : descriptors) {
    std::string name;
    std::getline(names, name);
    sockets[name] = io::Handle(descriptor);
  }
  return sockets;
}

void Ports::tell_predecessor() {
  ::send(predecessor_.get(), "!", 1, MSG_NOSIGNAL);
  owns_files_ = true;
}

bool Ports::hand_over() {
  io::Handle asker(::accept4(handover().get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!asker || successor_ || !is_trusted(asker)) return false;
  std::string names;
  std::vector<int> descriptors;
  for (const auto& [name, socket] : sockets_) {
    names += name + '\n';
    descriptors.push_back(socket.get());
  }
  SocketList list(std::move(names));
  const std::size_t size = descriptors.size() * sizeof(int);
  list.message.msg_controllen = CMSG_SPACE(size);
  cmsghdr* const header = CMSG_FIRSTHDR(&list.message);
  *header = {.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), descriptors.data(), size);
  if (sendmsg(asker.get(), &list.message, MSG_NOSIGNAL | MSG_DONTWAIT) < 0) return false;
  successor_ = std::move(asker);
  return true;
}

bool Ports::successor_serves() {
  char byte = 0;
  if (::recv(successor_.get(), &byte, 1, MSG_DONTWAIT) != 1) successor_ = {};
  return static_cast<bool>(successor_);
}

void Ports::close_for_clients() {
  for (const policy::Address& address : for_clients_)
    if (sockets_.erase(address.text()) != 0 && address.is_socket_file() && owns_files_ && !successor_)
      ::unlink(address.host.c_str());
  sockets_[handover_name_] = {};
}

}  // namespace rowstash::proxy
