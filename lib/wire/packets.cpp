#include "wire/packets.hpp"

namespace rowstash::wire {

std::optional<Ok> parse_ok(std::string_view payload, Capabilities capabilities) {
  Reader in(payload);
  Ok ok;
  if (static_cast<char>(in.u8()) == marker::eof && (capabilities & capability::deprecate_eof) == 0) {
    ok.warnings = in.u16();
    ok.status = in.u16();
  } else {
    ok.affected_rows = in.lenenc();
    ok.insert_id = in.lenenc();
    ok.status = in.u16();
    ok.warnings = in.u16();
  }
  return in.ok() ? std::optional(std::move(ok)) : std::nullopt;
}

Error parse_error(std::string_view payload) {
  Reader in(payload);
  in.u8();
  Error error{.code = in.u16()};
  if (in.rest().starts_with('#')) {
    in.u8();
    error.state = in.bytes(5);
  }
  error.message = in.rest();
  return error;
}

std::string encode_ok(const Ok& ok) {
  std::string out(1, marker::ok);
  put_lenenc(out, ok.affected_rows);
  put_lenenc(out, ok.insert_id);
  put_fixed(out, ok.status, 2);
  put_fixed(out, ok.warnings, 2);
  if (!ok.info.empty()) put_lenenc_string(out, ok.info);
  return out;
}

std::string encode_error(const Error& error, Capabilities capabilities) {
  constexpr std::size_t longest_message = 511;
  std::string out(1, marker::error);
  put_fixed(out, error.code, 2);
  if ((capabilities & capability::protocol_41) != 0) out.append("#").append(error.state);
  return out.append(error.message, 0, longest_message);
}

void put_eof(std::string& out, std::uint8_t sequence, std::uint16_t status, std::uint16_t warnings,
             Capabilities capabilities) {
  const bool as_ok = (capabilities & capability::deprecate_eof) != 0;
  const std::uint64_t fields =
      as_ok ? (std::uint64_t{warnings} << 16 | status) << 16 : std::uint64_t{status} << 16 | warnings;
  const std::uint32_t size = as_ok ? 7 : 5;
  // Every hit ends in one, so it is appended in one piece.
  std::array<unsigned char, header_size + sizeof fields> frame;
  boost::endian::store_little_u32(frame.data(), size | std::uint32_t{sequence} << 24);
  boost::endian::store_little_u64(frame.data() + header_size,
                                  fields << 8 | static_cast<std::uint8_t>(marker::eof));
  out.append(reinterpret_cast<const char*>(frame.data()), header_size + size);
}

}  // namespace rowstash::wire
