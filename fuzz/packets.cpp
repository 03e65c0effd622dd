// Every parser and state machine in lib/wire. The first byte picks one. Beyond not crashing, each must
// agree with its inverse, or with itself when the bytes arrive in other pieces.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <tuple>

#include "wire/commands.hpp"
#include "wire/login.hpp"
#include "wire/reply_codec.hpp"
#include "wire/reply_tracker.hpp"

namespace {

using namespace rowstash::wire;

void require(bool holds) {
  if (!holds) std::abort();
}

/// The bits that change a layout, from one byte.
Capabilities pick_capabilities(Reader& in) {
  using namespace capability;
  constexpr std::array bits{deprecate_eof, query_attributes,  extended_metadata, session_track,
                            lenenc_auth,   secure_connection, plugin_auth,       with_schema};
  const unsigned picked = in.u8();
  Capabilities all = protocol_41;
  for (std::size_t i = 0; i < bits.size(); ++i) all |= (picked >> i & 1) != 0 ? bits[i] : 0;
  return all;
}

/// Up to 255 bytes, in a block of their own so that ASan sees a read past them.
std::vector<char> pick_piece(Reader& in) {
  const std::size_t size = in.u8();
  const auto piece = in.bytes(std::min(size, in.rest().size()));
  return {piece.begin(), piece.end()};
}

std::string_view view(const std::vector<char>& bytes) {
  return {bytes.data(), bytes.size()};
}

/// Whole frames, which random bytes would seldom make.
std::string pick_frames(Reader& in) {
  std::string frames;
  for (std::uint8_t sequence = 1; !in.empty(); ++sequence) put_frame(frames, sequence, view(pick_piece(in)));
  return frames;
}

void handshakes(Reader in, Capabilities capabilities) {
  const auto payload = in.rest();
  if (const auto greeting = parse_greeting(payload)) {
    const Capabilities masked = greeting->capabilities & capability::handled;
    const auto again = parse_greeting(with_server_capabilities(payload, masked));
    require(again && again->capabilities == masked && again->nonce == greeting->nonce);
  }
  if (const auto hello = parse_hello(payload)) {
    const auto again = parse_hello(with_client_capabilities(payload, hello->capabilities));
    require(again && again->capabilities == hello->capabilities && again->user == hello->user);
  }
  parse_change_user(payload, capabilities);
}

void endings(Reader in, Capabilities capabilities) {
  if (const auto ok = parse_ok(in.rest(), capabilities)) {
    const auto again = parse_ok(encode_ok(*ok), capabilities);
    require(again && again->affected_rows == ok->affected_rows && again->insert_id == ok->insert_id);
    std::string frame;
    put_eof(frame, 1, ok->status, ok->warnings, capabilities);
    const auto eof = parse_ok(std::string_view(frame).substr(header_size), capabilities);
    require(eof && eof->status == ok->status && eof->warnings == ok->warnings);
  }
  const Error error = parse_error(in.rest());
  require(parse_error(encode_error(error, capabilities)).code == error.code);
}

void queries(Reader in, Capabilities capabilities) {
  command_of(in.rest());
  statement_id_of(in.rest());
  const auto sql = query_text(in.rest(), capabilities);
  if (!sql) return;
  require(in.rest().ends_with(*sql));
  require(query_text(encode_query(*sql, capabilities), capabilities) == sql);
}

void require_parameters(std::string_view payload, std::size_t count, Capabilities capabilities,
                        const std::vector<Parameter>& expected) {
  const auto execute = parse_execute(payload, count, capabilities);
  std::vector<Parameter> found;
  require(execute && parse_parameters(*execute, execute->types, capabilities, found));
  require(std::ranges::equal(found, expected, [](const Parameter& a, const Parameter& b) {
    return a.type == b.type && a.is_null == b.is_null && a.bytes == b.bytes && a.integer() == b.integer();
  }));
}

void executes(Reader in, Capabilities capabilities) {
  const std::size_t count = in.u8() % 20;
  const auto earlier_types = pick_piece(in);
  const auto execute = parse_execute(in.rest(), count, capabilities);
  if (!execute) return;
  const auto types = execute->types.empty() ? view(earlier_types) : execute->types;
  std::vector<Parameter> parameters;
  if (!parse_parameters(*execute, types, capabilities, parameters)) return;
  require_parameters(encode_execute(1, parameters, capabilities), parameters.size(), capabilities,
                     parameters);
  require_parameters(encode_execute(*execute, 1, types), count, capabilities, parameters);
}

auto track(std::string_view command, Capabilities capabilities, std::string_view reply, std::size_t step) {
  ReplyTracker tracker(command, capabilities);
  std::size_t taken = 0;
  for (std::size_t arrived = 0; arrived < reply.size();) {
    arrived = std::min(reply.size(), arrived + step);
    for (bool again = true; again;) {
      taken += tracker.feed(reply.substr(taken, arrived - taken));
      require(taken <= arrived);
      again = tracker.wants_file();
      if (again) tracker.file_sent();
    }
  }
  const Outcome& seen = tracker.outcome();
  return std::tuple(taken, tracker.done(), tracker.malformed(), seen.error, seen.status, seen.warnings,
                    seen.results, seen.rows);
}

void replies(Reader in, Capabilities capabilities) {
  const auto command = in.bytes(6);
  const std::size_t step = 1 + in.u8() % 16;
  const std::string reply = in.u8() % 2 == 0 ? pick_frames(in) : std::string(in.rest());
  require(track(command, capabilities, reply, step) == track(command, capabilities, reply, reply.size()));
}

std::string render(const ResultSet& result, Capabilities capabilities, std::size_t limit) {
  std::string out;
  ReplyWriter writer(result, capabilities, status::autocommit);
  for (bool more = true; more;) more = writer.write(out, limit);
  return out;
}

void check_rows(const ResultSet& result) {
  const auto columns = result.columns();
  if (columns.empty()) return;
  for_each_payload(result.rows, [&](std::string_view payload) {
    std::vector<Cell> cells, again;
    if (!decode_row(payload, columns, result.binary, cells)) return;
    const std::string encoded = encode_row(cells, columns, result.binary);
    require(decode_row(encoded, columns, result.binary, again) && again == cells);
  });
}

void results(Reader in, Capabilities capabilities) {
  const Capabilities other = pick_capabilities(in);
  const std::uint8_t choice = in.u8();
  const std::string reply = (choice & 2) == 0 ? pick_frames(in) : std::string(in.rest());
  const auto result = parse_result(reply, capabilities, (choice & 1) != 0);
  if (!result) return;
  check_rows(*result);
  const std::string whole = render(*result, other, reply.size());
  require(whole == render(*result, other, 1 + choice / 4));
  const auto again = parse_result(whole, other, result->binary);
  require(again && again->head == result->head && again->row_count == result->row_count);
  // What is cached must be, to a client of any kind, exactly one reply.
  ReplyTracker tracker("\x03", other);
  require(tracker.feed(whole) == whole.size() && tracker.done() &&
          tracker.outcome().rows == result->row_count);
}

/// Packets that lead deep into a login, and that a fuzzer would take long to spell.
std::string login_packet(Reader& in) {
  using namespace std::string_literals;
  const auto capabilities = capability::protocol_41 | capability::secure_connection | capability::plugin_auth;
  const std::uint8_t choice = in.u8();
  const Capabilities tls = (choice & 0x80) != 0 ? capability::tls : 0;
  switch (choice % 8) {
    case 0:
      return with_server_capabilities("\x0A"s + '\0' + std::string(43, 'n'), capabilities | tls);
    case 1:
      return with_client_capabilities(std::string(34, '\0') + "caching_sha2_password", capabilities | tls);
    case 2:
      return encode_ok({});
    default:
      const auto piece = pick_piece(in);
      return {piece.begin(), piece.end()};
  }
}

void logins(Reader in, Capabilities /*capabilities*/) {
  using Next = Login::Next;
  Login login({static_cast<Login::Use>(in.u8() % 3), static_cast<Login::Use>(in.u8() % 3)});
  Login::Step step{Next::read_server};
  std::uint8_t sequence = 0;
  bool logged_in = false;
  while (!in.empty() && step.next != Next::refused && (step.next != Next::denied || logged_in)) {
    if (const auto told = first_frame(step.to_client)) sequence = told->sequence + 1;
    logged_in |= step.next == Next::accepted;
    if (step.next == Next::client_tls || step.next == Next::server_tls)
      step = login.on_secured();
    else if (step.next == Next::check_account)
      step = login.on_checked(in.u8() % 2 == 0);
    else if (step.next == Next::read_server)
      step = login.on_server({in.u8(), login_packet(in)});
    else if (step.next == Next::read_client)
      step = login.on_client({in.u8() == 0xFF ? in.u8() : sequence++, login_packet(in)});
    else
      step = login.change_user({0, login_packet(in)});
    require((step.next == Next::refused) != step.reason.empty());
    for (const auto* sent : {&step.to_client, &step.to_server})
      require(sent->empty() || first_frame(*sent).value_or(Frame{}).size() == sent->size());
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::array parts{handshakes, endings, queries, executes, replies, results, logins};
  Reader in({reinterpret_cast<const char*>(data), size});
  const auto part = parts[in.u8() % parts.size()];
  const Capabilities capabilities = pick_capabilities(in);
  part(in, capabilities);
  return 0;
}
