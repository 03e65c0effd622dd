#include "client/mix.hpp"

#include <fmt/args.h>
#include <fmt/chrono.h>

#include <boost/algorithm/string.hpp>
#include <cmath>
#include <fstream>
#include <sstream>

namespace rowstash::bench {
namespace {

/// A line that starts with a space goes on from the one before.
std::vector<std::string> joined_lines(const std::filesystem::path& file) {
  std::ifstream input(file);
  if (!input) throw std::runtime_error("cannot read " + file.string());
  std::vector<std::string> lines;
  for (std::string line; std::getline(input, line);) {
    if (line.starts_with(' ') && !lines.empty())
      lines.back() += ' ' + boost::trim_left_copy(line);
    else if (!line.empty() && !line.starts_with('#'))
      lines.push_back(line);
  }
  return lines;
}

}  // namespace

AppMix::AppMix(Endpoint server, const std::filesystem::path& file)
    : Workload({.warm_up = 20'000}), server_(std::move(server)) {
  LoadConnection setup(server_);
  setup.query("CREATE TABLE numbers (n INT PRIMARY KEY) SELECT seq AS n FROM seq_1_to_50000");
  std::vector<double> weights;
  for (const std::string& line : joined_lines(file)) {
    const std::size_t colon = line.find(": ");
    std::istringstream words(line.substr(0, colon));
    std::string name;
    double number = 0, skew = 0;
    words >> name;
    if (name == "setup" && colon != std::string::npos) {
      setup.query(line.substr(colon + 2));
    } else if (name == "key" && words >> name >> number >> skew && number >= 1) {
      const auto weight = [&](double rank) { return std::pow(rank, -skew); };
      keys_[name] = {static_cast<std::size_t>(number), 0.5, number + 0.5, weight};
    } else if (colon != std::string::npos && words >> number && number > 0) {
      weights.push_back(number);
      const std::string statements = line.substr(colon + 2);
      boost::iter_split(steps_.emplace_back(), statements, boost::first_finder("; "));
      // A turn may end in the middle of a step, and must leave no lock that another connection waits for.
      std::erase_if(steps_.back(), [](const std::string& sql) { return sql == "BEGIN" || sql == "COMMIT"; });
    } else {
      throw std::runtime_error(file.string() + ": not understood: " + line);
    }
  }
  if (steps_.empty()) throw std::runtime_error(file.string() + " has no steps");
  choose_step_ = {weights.begin(), weights.end()};
}

std::deque<std::string> AppMix::draw() {
  constexpr std::time_t start_of_2026 = 1'767'225'600;
  fmt::dynamic_format_arg_store<fmt::format_context> values;
  for (auto& [name, choose] : keys_) values.push_back(fmt::arg(name.c_str(), 1 + choose(random_)));
  values.push_back(fmt::arg("n", ++count_));
  values.push_back(fmt::arg("now", fmt::format("{:%F %T}", fmt::gmtime(start_of_2026 + count_))));
  std::deque<std::string> statements;
  for (const std::string& sql : steps_[choose_step_(random_)])
    statements.push_back(fmt::vformat(sql, values));
  return statements;
}

void AppMix::next(Sending& request) {
  std::deque<std::string>& pending = pending_[request.connection];
  while (pending.empty()) pending = draw();
  request.is_read = pending.front().starts_with("SELECT");
  request.command = request.text = query_command(pending.front());
  pending.pop_front();
}

TurnTotals AppMix::run(const Turn& turn) {
  constexpr int checked_steps = 300;
  pending_.assign(shape().connections, {});
  TurnTotals totals = Workload::run(turn);
  LoadConnection target(turn.endpoint), server(server_);
  for (int step = 0; step < checked_steps; ++step)
    for (const std::string& sql : draw())
      if (sql.starts_with("SELECT") && target.query(sql).rows() != server.query(sql).rows())
        totals.stale = totals.stale.value_or(0) + 1;
  return totals;
}

}  // namespace rowstash::bench
