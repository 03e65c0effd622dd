#include "client/mix.hpp"

#include <fmt/args.h>
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <boost/algorithm/string.hpp>
#include <cmath>
#include <fstream>
#include <set>
#include <sstream>

namespace rowstash::bench {
namespace {

constexpr std::array<const char*, 3> list_names{"{list1}", "{list2}", "{list3}"};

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

void AppMix::Step::on_read(const RawReply& reply) {
  if (!std::exchange(awaits_lists, false)) return;
  for (std::size_t column = 0; column < list_names.size(); ++column) {
    const auto uses_list = [&](const std::string& sql) { return boost::contains(sql, list_names[column]); };
    if (std::ranges::none_of(statements, uses_list)) continue;
    std::set<std::string> values;
    for (const auto& row : reply.table())
      if (!row.at(column).empty()) values.insert(row[column]);
    const std::string list = values.empty() ? "0" : fmt::format("{}", fmt::join(values, ", "));
    for (std::string& sql : statements) boost::replace_all(sql, list_names[column], list);
  }
}

AppMix::Step AppMix::draw() {
  constexpr std::time_t start_of_2026 = 1'767'225'600;
  fmt::dynamic_format_arg_store<fmt::format_context> values;
  for (auto& [name, choose] : keys_) values.push_back(fmt::arg(name.c_str(), 1 + choose(random_)));
  values.push_back(fmt::arg("n", ++count_));
  values.push_back(fmt::arg("now", fmt::format("{:%F %T}", fmt::gmtime(start_of_2026 + count_))));
  for (const std::string name : list_names) values.push_back(fmt::arg(name.substr(1, 5).c_str(), name));
  Step step;
  for (const std::string& sql : steps_[choose_step_(random_)])
    step.statements.push_back(fmt::vformat(sql, values));
  return step;
}

void AppMix::next(Sending& request) {
  Step& step = pending_[request.connection];
  while (step.statements.empty()) step = draw();
  request.is_read = step.statements.front().starts_with("SELECT");
  request.command = request.text = query_command(step.statements.front());
  step.statements.pop_front();
}

bool AppMix::check(const Sending& request, const RawReply& reply, Clock::duration /*latency*/) {
  if (request.is_read) pending_[request.connection].on_read(reply);
  return true;
}

TurnTotals AppMix::run(const Turn& turn) {
  constexpr int checked_steps = 300;
  pending_.assign(shape().connections, {});
  Turn warmed = turn;
  warmed.cold = turn.cold && turn.has_cache;
  TurnTotals totals = Workload::run(warmed);
  LoadConnection target(turn.endpoint), server(server_);
  for (int count = 0; count < checked_steps; ++count) {
    for (Step step = draw(); !step.statements.empty(); step.statements.pop_front()) {
      if (!step.statements.front().starts_with("SELECT")) continue;
      const RawReply reply = server.query(step.statements.front());
      if (target.query(step.statements.front()).rows() != reply.rows())
        totals.stale = totals.stale.value_or(0) + 1;
      step.on_read(reply);
    }
  }
  return totals;
}

}  // namespace rowstash::bench
