// The compressed protocol, from the server's side. It carries the bytes of frames, cut anywhere, in packets
// of its own: a length (3), a sequence id, the length before compression or zero if there was none (3), and
// the bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rowstash::wire {

enum class CompressionAlgorithm : std::uint8_t { zlib, zstd };

class CompressedPackets {
 public:
  explicit CompressedPackets(CompressionAlgorithm algorithm) : algorithm_(algorithm) {}

  /// Puts in `out` what the first packet of `bytes` carries, which is under 16 MiB, and gives the packet's
  /// size. Zero if not all of it is there, and nothing if it is damaged.
  std::optional<std::size_t> unpack(std::string_view bytes, std::string& out);
  /// Appends packets that carry `bytes`, numbered on from the last that was packed or unpacked.
  void pack(std::string_view bytes, std::string& out);

 private:
  CompressionAlgorithm algorithm_;
  std::uint8_t sequence_ = 0;
};

}  // namespace rowstash::wire
