#include "wire/reply_tracker.hpp"

#include <utility>

namespace rowstash::wire {

ReplyTracker::ReplyTracker(std::string_view command, Capabilities capabilities)
    : capabilities_(capabilities) {
  constexpr std::uint8_t cursor_types = 0x7;
  Reader in(command);
  switch (static_cast<Command>(in.u8())) {
    case Command::quit:
    case Command::close:
    case Command::long_data:
      state_ = State::done;
      break;
    case Command::field_list:
    case Command::fetch:
    case Command::binlog_dump:
    case Command::binlog_dump_gtid:
      state_ = State::rows;
      break;
    case Command::statistics:
      state_ = State::text;
      break;
    case Command::prepare:
      state_ = State::prepared;
      prepare_ = true;
      break;
    case Command::execute:
      in.u32();
      cursor_ = (in.u8() & cursor_types) != 0;
      break;
    default:
      break;
  }
}

std::size_t ReplyTracker::feed(std::string_view bytes, HiddenTracking hidden) {
  hidden_ = hidden;
  std::string_view rest = bytes;
  for (;;) {
    const std::size_t skipped = std::min(skip_, rest.size());
    rest.remove_prefix(skipped);
    skip_ -= skipped;
    if (skip_ != 0 || state_ >= State::file || rest.size() < header_size) break;
    sequence_ = static_cast<std::uint8_t>(rest[3]);
    const std::size_t size = payload_size(rest);
    if (size != 0 && rest.size() == header_size) break;
    if (continued_ || is_opaque(size == 0 ? marker::ok : rest[header_size], size)) {
      if (!continued_) on_opaque();
      continued_ = size == full_frame;
      skip_ = header_size + size;
    } else if (const auto frame = first_frame(rest)) {
      on_packet(frame->payload);
      rest.remove_prefix(frame->size());
    } else {
      break;
    }
  }
  return bytes.size() - rest.size();
}

// A row starts with 0xFE only when its first value is too long for one frame.
bool ReplyTracker::is_opaque(char first, std::size_t size) const {
  if (first == marker::error) return false;
  if (state_ == State::rows) return first != marker::eof || size == full_frame;
  return state_ == State::definitions || state_ == State::text;
}

void ReplyTracker::on_opaque() {
  if (state_ == State::rows)
    ++outcome_.rows;
  else if (state_ == State::text)
    state_ = State::done;
  else if (--definitions_left_ == 0 && (capabilities_ & capability::deprecate_eof) != 0)
    after_definitions();
  else if (definitions_left_ == 0)
    state_ = State::definitions_end;
}

void ReplyTracker::on_packet(std::string_view payload) {
  if (payload.empty()) {
    state_ = State::malformed;
  } else if (payload[0] == marker::error) {
    on_error(payload);
  } else if (state_ == State::prepared) {
    on_prepared(payload);
  } else if (state_ == State::definitions_end) {
    const auto eof = read_end(payload);
    out_parameters_ = eof && (eof->status & status::out_parameters) != 0;
    if (!eof || (cursor_ && (eof->status & status::cursor_exists) != 0))
      on_end(eof);
    else
      after_definitions();
  } else if (payload[0] == marker::ok || payload[0] == marker::eof) {
    on_end(read_end(payload));
  } else if (payload[0] == marker::local_file) {
    state_ = State::file;
  } else if (const auto columns = Reader(payload).lenenc()) {
    expect_definitions(columns);
  } else {
    state_ = State::malformed;
  }
}

void ReplyTracker::on_error(std::string_view payload) {
  constexpr std::uint16_t progress_report = 0xFFFF;
  const std::uint16_t code = Reader(payload.substr(1)).u16();
  if (code == progress_report) return;
  outcome_.error = code == 0 ? Error{}.code : code;
  outcome_.status.reset();
  state_ = State::done;
}

// Gives the OK or the EOF as the client gets it.
std::optional<Ok> ReplyTracker::read_end(std::string_view payload) {
  auto ok = parse_ok(payload, capabilities_);
  if (!ok || (ok->status & status::session_changed) == 0) return ok;
  const Tracked tracked = read_tracking(payload, capabilities_, hidden_);
  outcome_.state_changed = outcome_.state_changed || tracked.state_changed;
  if (tracked.last_gtid) outcome_.last_gtid = *tracked.last_gtid;
  if (tracked.shown == payload) return ok;
  replacements_.push_back({{payload.data() - header_size, header_size + payload.size()}});
  put_frame(replacements_.back().shown, sequence_, tracked.shown);
  return parse_ok(tracked.shown, capabilities_);
}

void ReplyTracker::on_end(const std::optional<Ok>& ok) {
  if (!ok) {
    state_ = State::malformed;
    return;
  }
  outcome_.status = ok->status;
  outcome_.warnings = ok->warnings;
  outcome_.affected_rows = ok->affected_rows;
  outcome_.insert_id = ok->insert_id;
  outcome_.ends_in_rows = state_ != State::first;
  ++outcome_.results;
  // MySQL's EOF after OUT parameters does not say that the CALL's own OK is still to come.
  const bool more = std::exchange(out_parameters_, false) || (ok->status & status::more_results) != 0;
  state_ = more ? State::first : State::done;
}

// 0x00, the statement's id, its columns, its parameters, 0x00, warnings; then the parameters'
// definitions and the columns'.
void ReplyTracker::on_prepared(std::string_view payload) {
  Reader in(payload);
  in.u8();
  outcome_.statement_id = in.u32();
  prepared_columns_ = in.u16();
  outcome_.parameter_count = in.u16();
  if (!in.ok()) {
    state_ = State::malformed;
    return;
  }
  in.u8();
  outcome_.warnings = in.u16();
  if (outcome_.parameter_count == 0)
    after_definitions();
  else
    expect_definitions(outcome_.parameter_count);
}

void ReplyTracker::expect_definitions(std::uint64_t count) {
  definitions_left_ = count;
  state_ = State::definitions;
}

void ReplyTracker::after_definitions() {
  if (prepared_columns_ != 0)
    expect_definitions(std::exchange(prepared_columns_, 0));
  else
    state_ = prepare_ ? State::done : State::rows;
}

}  // namespace rowstash::wire
