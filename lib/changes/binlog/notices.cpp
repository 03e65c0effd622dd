#include "changes/binlog/notices.hpp"

#include "wire/bytes.hpp"

namespace rowstash::changes {

std::string Notice::encode() const {
  std::string bytes;
  wire::put_lenenc_string(bytes, log_id);
  wire::put_fixed(bytes, end, 8);
  wire::put_lenenc_string(bytes, Invalidation::of(writes, {}).encode());
  return bytes;
}

std::optional<std::vector<Notice>> Notice::decode_all(std::string_view bytes) {
  wire::Reader in(bytes);
  std::vector<Notice> notices;
  while (in.ok() && !in.empty())
    notices.push_back(
        {std::string(in.lenenc_string()), in.u64(), Invalidation::decode(in.lenenc_string()).writes});
  return in.ok() ? std::optional(std::move(notices)) : std::nullopt;
}

}  // namespace rowstash::changes
