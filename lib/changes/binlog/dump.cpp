#include "changes/binlog/dump.hpp"

#include <mysql.h>
// This needs the one above.
#include <mariadb_rpl.h>

#include <algorithm>
#include <limits>

#include "changes/invalidation.hpp"

namespace rowstash::changes {
namespace {

const FilePosition* file_with(const std::vector<FilePosition>& files, cache::Position position) {
  const auto found = std::find_if(files.begin(), files.end(), [&](const FilePosition& end) {
    return file_of(end.position) == file_of(position) && position <= end.position;
  });
  // The request has 32 bits for the offset.
  const bool fits = offset_of(position) <= std::numeric_limits<std::uint32_t>::max();
  return found != files.end() && fits ? &*found : nullptr;
}

}  // namespace

bool Dump::reaches(const std::vector<FilePosition>& files, cache::Position from) {
  return file_with(files, from) != nullptr;
}

Dump::Dump(mysql::Connection& connection, const std::vector<FilePosition>& files, cache::Position from,
           bool endless)
    : connection_(connection), handle_(mariadb_rpl_init(connection.handle()), mariadb_rpl_close) {
  const auto* const file = file_with(files, from);
  if (!file) throw mysql::QueryError(unreadable, "HY000", "that part of the binary log is gone");
  if (!handle_) throw std::bad_alloc();
  // Naming any checksum says that we know of them, and NONE keeps one off the event that precedes the
  // file's description. Capability 4 has MariaDB send its GTID events as they are.
  connection.query(
      "SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @mariadb_slave_capability = "
      "4, "
      "@master_heartbeat_period = 1000000000, @source_heartbeat_period = 1000000000");
  // A follower evicts any other of its id. Id 0 stops at the end.
  const unsigned id = endless ? static_cast<unsigned>(random_life()) | 1U << 31 : 0;
  auto* const handle = handle_.get();
  mariadb_rpl_optionsv(handle, MARIADB_RPL_FILENAME, file->file.c_str(), file->file.size());
  mariadb_rpl_optionsv(handle, MARIADB_RPL_START, static_cast<unsigned long>(offset_of(from)));
  mariadb_rpl_optionsv(handle, MARIADB_RPL_SERVER_ID, id);
  mariadb_rpl_optionsv(handle, MARIADB_RPL_FLAGS, endless ? 0U : 1U);
  if (mariadb_rpl_open(handle) != 0) throw connection.last_error();
}

// A packet is a zero and an event, or an EOF.
std::optional<std::string_view> Dump::next() {
  auto* const handle = connection_.handle();
  const auto size = mysql_net_read_packet(handle);
  if (size == packet_error || size == 0) throw connection_.last_error();
  const std::string_view packet(reinterpret_cast<const char*>(handle->net.read_pos), size);
  if (packet[0] != 0) return std::nullopt;
  return packet.substr(1);
}

cache::Position choose_read_back(const std::vector<FilePosition>& files, std::vector<cache::Position> marks,
                                 cache::Position end) {
  constexpr std::uint64_t first_event = 4;
  const auto bytes_after = [&](cache::Position from) {
    std::uint64_t bytes = 0;
    for (const auto& file : files)
      if (file_of(file.position) >= file_of(from)) bytes += offset_of(file.position);
    return bytes - offset_of(from);
  };
  for (const auto& file : files) marks.push_back(position_of(file_of(file.position), first_event));
  std::sort(marks.begin(), marks.end(), std::greater());
  auto earliest = end;
  for (const auto mark : marks) {
    if (mark > end || file_with(files, mark) == nullptr) continue;
    if (bytes_after(mark) > max_read_back) break;
    earliest = mark;
  }
  return earliest;
}

}  // namespace rowstash::changes
