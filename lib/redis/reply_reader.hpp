// Turns the bytes that Redis sends into replies, with hiredis's reader.
#pragma once

#include "redis/command.hpp"

struct redisReader;

namespace rowstash::redis {

class ReplyReader {
 public:
  ReplyReader();
  ReplyReader(const ReplyReader&) = delete;
  ~ReplyReader();

  /// The next whole reply. It takes what it needs from the front of `input`, and all of it if that is too
  /// little.
  std::optional<Reply> next(std::string_view& input);
  /// Empty until the bytes turn out not to be Redis's protocol.
  std::string_view error() const;

 private:
  redisReader* reader_;
  Reply reply_;
};

}  // namespace rowstash::redis
