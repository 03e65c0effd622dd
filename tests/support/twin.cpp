#include "support/twin.hpp"

#include <sstream>
#include <utility>

namespace rowstash::test {
namespace {

/// An error is a result with no columns, whose one row is its code.
Result result_or_error(Client& client, const std::string& sql,
                       const std::optional<std::vector<Parameter>>& parameters) {
  try {
    return parameters ? client.execute(sql, *parameters) : client.query(sql);
  } catch (const SqlError& error) {
    return {.rows = {{"error " + std::to_string(error.code)}}};
  }
}

}  // namespace

Twin::Twin(const Database& database, const Proxy& proxy, const Login& login)
    : proxied(proxy.connect(login)), direct(database.connect(login)), proxy_(proxy) {}

void Twin::set(const std::string& sql) {
  proxied.query(sql);
  direct.query(sql);
}

Result Twin::same(const std::string& sql, const std::optional<std::vector<Parameter>>& parameters) {
  Result ours = result_or_error(proxied, sql, parameters);
  // The mark keeps a read log from taking this read for the proxy's.
  const Result theirs = result_or_error(direct, "/* rowstash probe */ " + sql, parameters);
  if (ours == theirs) return ours;
  std::ostringstream message;
  message << sql << (parameters ? " (prepared)" : "") << "\nthe proxy gave  " << ours << "\nthe server gave "
          << theirs;
  throw std::runtime_error(message.str());
}

bool Twin::raises(const std::string& metric, const std::string& sql,
                  const std::optional<std::vector<Parameter>>& parameters) {
  const double before = proxy_.metric(metric);
  same(sql, parameters);
  return proxy_.metric(metric) > before;
}

std::vector<std::string> code_blocks(const std::string& page, const std::string& language) {
  const std::string text = read_file(source_path(page)), fence = "```" + language + "\n";
  std::vector<std::string> blocks;
  for (std::size_t start = text.find(fence); start != std::string::npos; start = text.find(fence, start)) {
    start += fence.size();
    blocks.push_back(text.substr(start, text.find("```", start) - start));
  }
  return blocks;
}

std::vector<ExampleStep> worked_example(const std::string& page) {
  std::vector<ExampleStep> steps;
  std::istringstream lines(code_blocks(page, "sql").at(0));
  std::string statement;
  for (std::string line; std::getline(lines, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("-- ") && colon != std::string::npos && !steps.empty()) {
      steps.back().source = line.substr(3, colon - 3);
      steps.back().rows = line.substr(colon + 2);
    } else if (!line.empty() && !line.starts_with("--")) {
      statement += line + "\n";
      if (line.ends_with(';')) steps.push_back({std::exchange(statement, {})});
    }
  }
  return steps;
}

}  // namespace rowstash::test
