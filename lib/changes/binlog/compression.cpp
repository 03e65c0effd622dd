#include "changes/binlog/compression.hpp"

#include <zlib.h>
#include <zstd.h>

#include <memory>

namespace rowstash::changes {
namespace {

/// Hands over the whole events at the start of `bytes`, and takes them off. False if one is malformed.
bool take_events(std::string_view& bytes, const std::function<void(const LogEvent&)>& on_event) {
  while (bytes.size() >= event_header_size) {
    auto event = parse_event(bytes);
    if (!event || event->size > max_event_size) return false;
    if (event->size > bytes.size()) break;
    event->body = event->body.substr(0, event->size - event_header_size);
    on_event(*event);
    bytes.remove_prefix(event->size);
  }
  return true;
}

bool take_zstd_events(std::string_view bytes, const std::function<void(const LogEvent&)>& on_event) {
  constexpr std::size_t step = 16384;
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), &ZSTD_freeDCtx);
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  std::string buffer;
  for (bool more = true; more;) {
    const auto kept = buffer.size();
    buffer.resize(kept + step);
    ZSTD_outBuffer output{buffer.data(), buffer.size(), kept};
    if (!context || ZSTD_isError(ZSTD_decompressStream(context.get(), &output, &input)) != 0) return false;
    more = input.pos < input.size || output.pos == output.size;
    buffer.resize(output.pos);
    std::string_view rest = buffer;
    if (!take_events(rest, on_event)) return false;
    buffer.erase(0, buffer.size() - rest.size());
  }
  return buffer.empty();
}

}  // namespace

// A byte of 0x80 plus the size of the length, the plain length with its high byte first, and zlib's format.
std::optional<std::string> unzip(std::string_view bytes) {
  constexpr std::size_t best_ratio = 1032;
  wire::Reader in(bytes);
  const auto head = in.u8();
  const std::size_t size = wire::big_endian(in.bytes(head & 7));
  if (!in.ok() || (head & 0xF0) != 0x80 || size > max_event_size || size > bytes.size() * best_ratio)
    return std::nullopt;
  std::string plain(size, '\0');
  uLongf written = size;
  const int result = uncompress(reinterpret_cast<Bytef*>(plain.data()), &written,
                                reinterpret_cast<const Bytef*>(in.rest().data()), in.rest().size());
  if (result != Z_OK || written != size) return std::nullopt;
  return plain;
}

// Fields of a type, a length and a value, ended by type 0; then the events.
bool unpack_payload(std::string_view body, const std::function<void(const LogEvent&)>& on_event) {
  constexpr std::uint64_t method_field = 2;
  constexpr std::uint64_t zstd = 0;
  constexpr std::uint64_t none = 255;
  wire::Reader in(body);
  std::uint64_t method = none;
  while (const auto field = in.lenenc()) {
    wire::Reader value(in.lenenc_string());
    if (field == method_field) method = value.lenenc();
  }
  if (!in.ok()) return false;
  auto events = in.rest();
  if (method == zstd) return take_zstd_events(events, on_event);
  return method == none && take_events(events, on_event) && events.empty();
}

}  // namespace rowstash::changes
