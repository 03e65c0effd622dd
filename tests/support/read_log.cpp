#include "support/read_log.hpp"

#include <re2/re2.h>

#include <cstring>
#include <sstream>

#include "support/eventually.hpp"

namespace rowstash::test {
namespace {

struct LogEntry {
  std::string connection, command, text;
};

/// An entry is "[time] TAB id SPACE command TAB text", and its text may go on over more lines.
std::vector<LogEntry> log_entries(const std::string& text) {
  static const RE2 start(R"([-\d :.TZ]*\t\s*(\d+) ([A-Z][A-Za-z ]+)\t(.*))", RE2::Latin1);
  std::vector<LogEntry> entries;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (LogEntry entry; RE2::FullMatch(line, start, &entry.connection, &entry.command, &entry.text)) {
      entries.push_back(std::move(entry));
    } else if (!entries.empty()) {
      entries.back().text.append("\n").append(line);
    }
  }
  return entries;
}

bool is_read(const LogEntry& entry) {
  return (entry.command == "Query" || entry.command == "Execute") &&
         strcasestr(entry.text.c_str(), "select") &&
         entry.text.find("/* rowstash probe */") == std::string::npos;
}

}  // namespace

ReadLog::ReadLog(const Database& database)
    : admin_(database.admin()),
      was_on_(admin_.value("SELECT @@general_log") == "1"),
      file_(admin_.value("SELECT @@general_log_file")) {
  admin_.query("SET GLOBAL general_log = 1");
  for (const Row& row : admin_.query("SHOW PROCESSLIST").rows) {
    if (row[1] == service_account) service_connections_.insert(row[0]);
  }
  take();
}

ReadLog::~ReadLog() {
  if (!was_on_) admin_.error_of("SET GLOBAL general_log = 0");
}

std::vector<std::string> ReadLog::take() {
  std::string text = read_file(file_, offset_);
  text.erase(text.rfind('\n') + 1);  // The server may be in the middle of a line.
  offset_ += text.size();

  std::vector<std::string> reads;
  for (LogEntry& entry : log_entries(text)) {
    if (entry.command == "Connect" && entry.text.starts_with(std::string(service_account) + "@")) {
      service_connections_.insert(entry.connection);
    } else if (is_read(entry) && !service_connections_.contains(entry.connection)) {
      reads.push_back(std::move(entry.text));
    }
  }
  return reads;
}

bool ReadLog::reached(const std::function<void()>& action) {
  take();
  action();
  return !take().empty();
}

bool ReadLog::becomes_hit(const std::function<void()>& action) {
  return eventually([&] { return !reached(action); }, patience / 2);
}

}  // namespace rowstash::test
