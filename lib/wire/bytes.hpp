// The protocol's integers and strings: little-endian, fixed or length-encoded.
#pragma once

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <cstdint>
#include <string>
#include <string_view>

namespace rowstash::wire {

/// A cursor over borrowed bytes. A read past the end gives zero or nothing and makes ok() false for
/// good, so that a parser checks once, at its end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }
  void fail() {
    ok_ = false;
    rest_ = {};
  }

  std::string_view bytes(std::uint64_t count) {
    if (count > rest_.size()) {
      fail();
      return {};
    }
    const auto taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  /// An integer of up to 8 bytes.
  std::uint64_t fixed(std::size_t size) {
    std::uint64_t value = 0;
    const auto raw = bytes(size);
    for (std::size_t i = raw.size(); i-- > 0;) value = value << 8 | static_cast<std::uint8_t>(raw[i]);
    return value;
  }
  std::uint8_t u8() { return static_cast<std::uint8_t>(fixed(1)); }
  std::uint16_t u16() { return static_cast<std::uint16_t>(fixed(2)); }
  std::uint32_t u32() { return static_cast<std::uint32_t>(fixed(4)); }
  std::uint64_t u64() { return fixed(8); }

  std::uint64_t lenenc() {
    const std::uint8_t first = u8();
    if (first < 0xFB) return first;
    if (first == 0xFC) return fixed(2);
    if (first == 0xFD) return fixed(3);
    if (first == 0xFE) return fixed(8);
    fail();
    return 0;
  }
  std::string_view lenenc_string() { return bytes(lenenc()); }

  std::string_view nul_string() {
    const auto text = bytes(rest_.find('\0'));
    bytes(1);
    return text;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

/// An integer of up to 8 bytes with the high byte first, as the binary log has some.
inline std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<std::uint8_t>(byte);
  return value;
}

/// An integer of up to 8 bytes.
inline void put_fixed(std::string& out, std::uint64_t value, std::size_t size) {
  boost::endian::native_to_little_inplace(value);
  out.append(reinterpret_cast<const char*>(&value), std::min(size, sizeof value));
}

inline void put_lenenc(std::string& out, std::uint64_t value) {
  if (value < 0xFB) return out.push_back(static_cast<char>(value));
  const std::size_t size = value <= 0xFFFF ? 2 : value <= 0xFFFFFF ? 3 : 8;
  out.push_back(size == 2 ? '\xFC' : size == 3 ? '\xFD' : '\xFE');
  put_fixed(out, value, size);
}

inline void put_lenenc_string(std::string& out, std::string_view text) {
  put_lenenc(out, text.size());
  out.append(text);
}

}  // namespace rowstash::wire
