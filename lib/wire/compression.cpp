#include "wire/compression.hpp"

#include <zlib.h>
#include <zstd.h>

#include "wire/frame.hpp"

namespace rowstash::wire {
namespace {

constexpr std::size_t compressed_header_size = 7;
/// A client holds a whole packet at a time, and a very short one would only grow.
constexpr std::size_t most_packed = 64 << 10, least_compressed = 50;
/// Other connections of the thread wait meanwhile, so it is the quickest of both algorithms.
constexpr int compression_level = 1;

/// Gives how many bytes of `out` it filled, or zero if they did not suffice or `in` is damaged.
std::size_t transform(CompressionAlgorithm algorithm, bool shrinks, std::string_view in, std::string& out) {
  if (algorithm == CompressionAlgorithm::zstd) {
    const std::size_t size =
        shrinks ? ZSTD_compress(out.data(), out.size(), in.data(), in.size(), compression_level)
                : ZSTD_decompress(out.data(), out.size(), in.data(), in.size());
    return ZSTD_isError(size) != 0 ? 0 : size;
  }
  uLongf size = out.size();
  auto* const to = reinterpret_cast<Bytef*>(out.data());
  const auto* const from = reinterpret_cast<const Bytef*>(in.data());
  const int status = shrinks ? compress2(to, &size, from, in.size(), compression_level)
                             : uncompress(to, &size, from, in.size());
  return status == Z_OK ? size : 0;
}

}  // namespace

std::optional<std::size_t> CompressedPackets::unpack(std::string_view bytes, std::string& out) {
  if (bytes.size() < compressed_header_size || bytes.size() - compressed_header_size < payload_size(bytes))
    return 0;
  const std::string_view body = bytes.substr(compressed_header_size, payload_size(bytes));
  sequence_ = static_cast<std::uint8_t>(bytes[3] + 1);
  out.resize(payload_size(bytes.substr(header_size)));
  if (out.empty())
    out = body;
  else if (transform(algorithm_, false, body, out) != out.size())
    return std::nullopt;
  return compressed_header_size + body.size();
}

void CompressedPackets::pack(std::string_view bytes, std::string& out) {
  for (std::string smaller; !bytes.empty();) {
    const std::string_view part = bytes.substr(0, most_packed);
    bytes.remove_prefix(part.size());
    smaller.resize(part.size() - 1);
    smaller.resize(part.size() < least_compressed ? 0 : transform(algorithm_, true, part, smaller));
    const std::string_view body = smaller.empty() ? part : smaller;
    put_fixed(out, body.size() | std::uint64_t{sequence_++} << 24, header_size);
    put_fixed(out, smaller.empty() ? 0 : part.size(), compressed_header_size - header_size);
    out.append(body);
  }
}

}  // namespace rowstash::wire
