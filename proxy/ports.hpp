// The sockets that the proxy listens on, which a new process can take over without closing them.
#pragma once

#include <map>

#include "io/listening.hpp"
#include "policy/config.hpp"

namespace rowstash::proxy {

/// Beside the configured ones it has a handover socket, with an abstract name made of the first address. A
/// successor connects to that, is sent all the sockets, and writes a byte once it accepts on them. The
/// connection then lasts for as long as the old process does.
class Ports {
 public:
  /// With `take_over`, it first asks the process that listens there, if one does. Throws an error that names
  /// the cause.
  Ports(const policy::Config& config, bool take_over);
  Ports(const Ports&) = delete;
  /// Removes its socket files, unless another process has them.
  ~Ports() { close_for_clients(); }

  const io::Handle& at(const policy::Address& address) const { return sockets_.at(address.text()); }
  /// Once no listener has them either, new clients are refused.
  void close_for_clients();

  /// Readable when a successor asks, which hand_over() answers.
  const io::Handle& handover() const { return sockets_.at(handover_name_); }
  /// Gives whether there is now a successor().
  bool hand_over();
  /// Readable when it serves or has failed. successor_serves() then says which, and forgets one that failed.
  const io::Handle& successor() const { return successor_; }
  bool successor_serves();

  /// Readable once it has exited.
  const io::Handle& predecessor() const { return predecessor_; }
  void tell_predecessor();
  void forget_predecessor() { predecessor_ = {}; }

 private:
  using Sockets = std::map<std::string, io::Handle>;

  Sockets inherit();
  void open(const policy::Address& address, Sockets& inherited);

  const std::vector<policy::Address> for_clients_;
  const std::string handover_name_;
  Sockets sockets_;
  io::Handle predecessor_, successor_;
  bool owns_files_ = true;
};

}  // namespace rowstash::proxy
