// Finds where a server's reply ends, without decoding its rows.
#pragma once

#include <vector>

#include "wire/tracking.hpp"

namespace rowstash::wire {

/// What a reply said, so far.
struct Outcome {
  std::uint16_t error = 0;
  std::optional<std::uint16_t> status;  ///< Of the last OK or EOF, unless an error came after it.
  std::uint16_t warnings = 0;
  std::uint32_t results = 0;        ///< Those that have ended well.
  std::uint64_t rows = 0;           ///< Over all results.
  std::uint64_t affected_rows = 0;  ///< Of the last OK, as is the next.
  std::uint64_t insert_id = 0;
  bool ends_in_rows = false;       ///< The last result was no OK.
  std::uint32_t statement_id = 0;  ///< After a prepare, as is the next.
  std::uint16_t parameter_count = 0;
  bool state_changed = false;  ///< Some OK or EOF said so, as Tracked has it.
  std::string last_gtid;       ///< The last value that was reported, or empty.
};

/// A frame that the client must get in another form, which is no longer.
struct Replacement {
  std::string_view frame;
  std::string shown;
};

class ReplyTracker {
 public:
  /// `command` is the start of the command's payload.
  ReplyTracker(std::string_view command, Capabilities capabilities);

  /// Gives how many of the bytes belong to the reply and are understood. The rest must be offered again,
  /// with more. Rows are taken in pieces of any size, so at most one short packet is left over.
  std::size_t feed(std::string_view bytes, HiddenTracking hidden = {});
  /// For the frames that have been fed and hold something hidden, in their order.
  std::vector<Replacement> take_replacements() { return std::move(replacements_); }

  bool done() const { return state_ == State::done && skip_ == 0; }
  bool malformed() const { return state_ == State::malformed; }
  /// Whether the server waits for the client to send a file. Call file_sent() once it has.
  bool wants_file() const { return state_ == State::file; }
  /// The sequence id that the server expects of the file's first frame.
  std::uint8_t file_sequence() const { return static_cast<std::uint8_t>(sequence_ + 1); }
  void file_sent() { state_ = State::first; }
  const Outcome& outcome() const { return outcome_; }

 private:
  enum class State : std::uint8_t {
    first,
    prepared,
    definitions,
    definitions_end,
    rows,
    text,
    file,
    done,
    malformed,
  };

  bool is_opaque(char first, std::size_t size) const;
  void on_opaque();
  void on_packet(std::string_view payload);
  void on_error(std::string_view payload);
  std::optional<Ok> read_end(std::string_view payload);
  void on_end(const std::optional<Ok>& ok);
  void on_prepared(std::string_view payload);
  void expect_definitions(std::uint64_t count);
  void after_definitions();

  Capabilities capabilities_;
  std::uint8_t sequence_ = 0;
  State state_ = State::first;
  bool prepare_ = false;
  bool cursor_ = false;
  bool out_parameters_ = false;  ///< The result under way is that of a CALL's OUT parameters.
  bool continued_ = false;       ///< The frame before was full.
  std::size_t skip_ = 0;
  std::uint64_t definitions_left_ = 0;
  std::uint16_t prepared_columns_ = 0;
  Outcome outcome_;
  HiddenTracking hidden_;
  std::vector<Replacement> replacements_;
};

}  // namespace rowstash::wire
