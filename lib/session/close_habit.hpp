// Whether a client's next command will be the close of the statement that it has just run.
#pragma once

#include "wire/protocol.hpp"

namespace rowstash::session {

/// Many drivers prepare, execute and close for each statement. A close has no reply, so it can wait to be
/// read with the command after it.
class CloseHabit {
 public:
  static constexpr std::size_t close_size = 9;  ///< With its header.
  static constexpr unsigned closes_to_believe = 16;

  /// `size` is with the header.
  void on_command(wire::Command command, std::size_t size) {
    using wire::Command;
    if (command != Command::close && size <= close_size && expects_close()) has_delayed_ = true;
    if (command == Command::close && step_ == Step::executed) ++closes_;
    if (command != Command::close && step_ == Step::executed) closes_ = 0;
    step_ = command == Command::prepare                              ? Step::prepared
            : command == Command::execute && step_ == Step::prepared ? Step::executed
                                                                     : Step::none;
  }

  /// Whether input of no more than close_size is not worth waking for. It already holds after the prepare,
  /// as an execute is longer, so that it need not be said anew for each statement.
  bool expects_close() const { return step_ != Step::none && closes_ >= closes_to_believe && !has_delayed_; }

 private:
  enum class Step : std::uint8_t { none, prepared, executed };

  Step step_ = Step::none;
  bool has_delayed_ = false;  ///< A command that was as short, such as a ping, has had to wait.
  std::uint64_t closes_ = 0;  ///< In a row.
};

}  // namespace rowstash::session
