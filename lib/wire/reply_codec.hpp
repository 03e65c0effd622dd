// Between a result set and the bytes of a reply.
#pragma once

#include "wire/packets.hpp"
#include "wire/result_set.hpp"

namespace rowstash::wire {

/// Nothing unless `reply` is exactly one result set that ended well, with every row in one frame.
std::optional<ResultSet> parse_result(std::string_view reply, Capabilities capabilities, bool binary);

/// A result of text columns in UTF-8, for the proxy's own statements.
ResultSet text_result(std::span<const std::string_view> names, std::span<const std::vector<std::string>> rows,
                      Capabilities capabilities);

/// Renders a result piece by piece, so that many slow readers can share one copy of it.
class ReplyWriter {
 public:
  /// `connection_status` replaces the flags that belong to a connection. The result must outlive this.
  ReplyWriter(const ResultSet& result, Capabilities capabilities, std::uint16_t connection_status);

  /// Appends the next piece: at most `limit` bytes of rows, with the head before the first and the end
  /// after the last. Gives whether more is to come.
  bool write(std::string& out, std::size_t limit);

 private:
  const ResultSet& result_;
  Capabilities capabilities_;
  std::uint16_t status_;
  std::uint8_t first_row_;  ///< Its sequence id.
  std::uint8_t shift_;      ///< What to add to the stored sequence ids.
  std::size_t offset_ = 0;
  std::size_t next_frame_ = 0;
};

}  // namespace rowstash::wire
