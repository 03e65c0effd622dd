#include "changes/binlog/read_back.hpp"

#include <algorithm>

#include "changes/binlog/dump.hpp"

namespace rowstash::changes {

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
    if (mark > end || !Dump::reaches(files, mark)) continue;
    if (bytes_after(mark) > max_read_back) break;
    earliest = mark;
  }
  return earliest;
}

}  // namespace rowstash::changes
