#include "referee.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>
#include <utility>

namespace rowstash::test {
namespace {

std::string with_parameters(const SampleRead& read) {
  std::ostringstream text;
  text.precision(17);
  text << read.sql << (read.parameters ? " <-" : "");
  for (const Parameter& parameter : read.parameters.value_or(std::vector<Parameter>{})) {
    const char* quote = std::holds_alternative<std::string>(parameter) ? "'" : "";
    std::visit([&](const auto& value) { text << ' ' << quote << value << quote; }, parameter);
    if (std::holds_alternative<double>(parameter)) text << "(double)";
  }
  return text.str();
}

/// The same read with a hint that changes only its plan: for the order of its tables, or for one's index.
std::vector<SampleRead> with_other_plans(const SampleRead& read) {
  std::vector<SampleRead> reads;
  const auto add = [&](std::size_t at, const std::string& hint) {
    reads.emplace_back(read).sql.insert(at, hint);
  };
  const std::size_t first_word = read.sql.find("SELECT ") + 7;
  for (const char* hint : {"STRAIGHT_JOIN ", "/*+ JOIN_PREFIX(t2) */ ", "/*+ JOIN_PREFIX(t3) */ "})
    add(first_word, hint);
  for (std::size_t at = 0; (at = read.sql.find(" t", at + 1)) != std::string::npos;) {
    if (read.sql[at - 2] != ' ' || std::isdigit(read.sql[at + 2]) == 0) continue;
    add(at + 3, " USE INDEX ()");
    for (const char* index : {"k", "k_2", "c0", "c1", "c2", "c3", "c4"})
      add(at + 3, std::string(" FORCE INDEX (") + index + ')');
  }
  return reads;
}

}  // namespace

bool WriteLog::write(Client& client, const std::string& sql, const std::vector<Client*>& proxies) {
  {
    const std::lock_guard lock(mutex_);
    writes_.push_back(sql);
  }
  bool changed = false;
  try {
    changed = client.query(sql).affected > 0;
  } catch (const SqlError&) {
    client.error_of("ROLLBACK; SET binlog_row_image = FULL");
  }
  // To explain a read of a table that it has just written, a proxy reads the log that far.
  for (Client* proxy : proxies) {
    if (proxy == &client && changed) continue;
    proxy->query("UPDATE beats SET n = n + 1");
    proxy->query("ROWSTASH EXPLAIN SELECT n FROM beats");
  }
  return changed;
}

std::size_t WriteLog::count() const {
  const std::lock_guard lock(mutex_);
  return writes_.size();
}

std::string WriteLog::since(std::size_t count) const {
  const std::lock_guard lock(mutex_);
  std::string text;
  for (std::size_t i = std::max(count + 12, writes_.size()) - 12; i < writes_.size(); ++i)
    text += "\n  " + writes_[i];
  return text;
}

Referee::Referee(const Database& database, const Proxy& proxy, const Login& login, std::string settings,
                 const WriteLog& log, Score& score)
    : proxy_(proxy),
      settings_(std::move(settings)),
      log_(log),
      score_(score),
      proxied_{proxy.connect(login)},
      direct_{database.connect(login)} {
  proxied_.client.query(settings_);
  direct_.client.query(settings_);
}

Result Referee::Side::run(const SampleRead& read, Statements& prepared) {
  try {
    if (read.parameters && !prepared.contains(read.sql)) prepared.emplace(read.sql, client.prepare(read.sql));
    Result result =
        read.parameters ? prepared.at(read.sql).execute(*read.parameters) : client.query(read.sql);
    if (!read.is_ordered) std::ranges::sort(result.rows);
    // How often a warning is raised depends on the plan.
    result.warnings = std::min(result.warnings, 1U);
    return result;
  } catch (const SqlError& error) {
    if (error.code >= 2000 && error.code < 3000)
      throw std::runtime_error(with_parameters(read) + ": " + error.what());
    return {.rows = {{"error " + std::to_string(error.code)}}};
  }
}

// Each is asked on the same data, as a statement that has never been executed.
bool Referee::server_also_gives(const Result& answer, const SampleRead& read) {
  for (const char* plan :
       {"optimizer_search_depth = DEFAULT", "optimizer_switch = 'semijoin=off'",
        "optimizer_switch = 'semijoin=off,materialization=off'", "optimizer_switch = 'firstmatch=off'",
        "optimizer_switch = 'derived_merge=off'", "optimizer_switch = 'index_condition_pushdown=off'",
        "optimizer_search_depth = 1", "max_seeks_for_key = 1", "sort_buffer_size = 67108864"}) {
    direct_.client.query(std::string("SET ") + plan);
    Statements anew;
    const bool is_same = direct_.run(read, anew) == answer;
    direct_.client.query(
        "SET optimizer_switch = DEFAULT, optimizer_search_depth = DEFAULT, max_seeks_for_key = DEFAULT, "
        "sort_buffer_size = DEFAULT");
    if (is_same) return true;
  }
  // An earlier execution, even with the same types, can leave a statement prepared otherwise.
  for (const auto& [name, earlier] : executed_[read.sql]) {
    Statements used;
    direct_.run(earlier, used);
    if (direct_.run(read, used) == answer) return true;
  }
  return std::ranges::any_of(with_other_plans(read), [&](const SampleRead& hinted) {
    Statements anew;
    const Result result = direct_.run(hinted, anew);
    return !result.columns.empty() && result == answer;
  });
}

void Referee::compare(const SampleRead& read) {
  const Result ours = proxied_.run(read, proxied_.statements), theirs = direct_.run(read, direct_.statements);
  ++score_.reads;
  if (theirs.columns.empty()) ++score_.refused;
  const std::string name = with_parameters(read);
  const std::size_t last_right = std::exchange(last_right_[name], log_.count());
  if (read.parameters) executed_[read.sql].emplace(name, read);
  if (ours == theirs) return;
  const std::string warnings = direct_.client.text("SHOW WARNINGS");
  if (server_also_gives(ours, read)) {
    ++score_.contradicted;
    return;
  }
  std::ostringstream report;
  report << settings_ << (in_snapshot_ ? ", in a snapshot" : "") << "\n"
         << name << "\nthe proxy gave  " << ours << "\nthe server gave " << theirs
         << "\nits warnings: " << warnings << "\nthe last writes:" << log_.since(last_right);
  score_.wrong.push_back(report.str());
}

bool Referee::hits(const SampleRead& read) {
  const double before = proxy_.metric("rowstash_hits_total");
  compare(read);
  return proxy_.metric("rowstash_hits_total") > before;
}

void Referee::take_snapshot(bool writes_first) {
  in_snapshot_ = true;
  for (Side* side : {&proxied_, &direct_}) {
    side->client.query("BEGIN");
    if (writes_first) side->client.query("INSERT INTO scrap VALUES (1)");
    side->client.query("/* rowstash: skip */ SELECT n FROM beats");
  }
}

}  // namespace rowstash::test
