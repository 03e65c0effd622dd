// The server sending its binary log on one connection, and where it can start to.
#pragma once

#include "changes/server.hpp"

struct st_mariadb_rpl;

namespace rowstash::changes {

/// The connection is good for nothing else afterwards. Every failure throws.
class Dump {
 public:
  /// The error by which the server says that it cannot send from this place.
  static constexpr unsigned unreadable = 1236;

  /// `files` are the server's. Unless `endless`, it stops at the log's end.
  Dump(mysql::Connection& connection, const std::vector<FilePosition>& files, cache::Position from,
       bool endless);

  /// Whether a dump can start there.
  static bool reaches(const std::vector<FilePosition>& files, cache::Position from);

  /// The next event, valid until the next call. Nothing at the end. An idle server sends one each second.
  std::optional<std::string_view> next();

 private:
  mysql::Connection& connection_;
  std::unique_ptr<st_mariadb_rpl, void (*)(st_mariadb_rpl*)> handle_;
};

/// A start reads at most this much of the log, to learn what changed since Redis was filled.
inline constexpr std::uint64_t max_read_back = std::uint64_t{64} << 20;

/// The earliest mark or start of a file that is within max_read_back of `end`; or else `end`.
cache::Position choose_read_back(const std::vector<FilePosition>& files, std::vector<cache::Position> marks,
                                 cache::Position end);

}  // namespace rowstash::changes
