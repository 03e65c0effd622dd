#include "support/proxy.hpp"

#include <csignal>
#include <filesystem>
#include <iostream>
#include <optional>
#include <sstream>

#include "support/eventually.hpp"

namespace rowstash::test {
namespace {

constexpr const char* config_name = "rowstash.toml";

}  // namespace

std::string proxy_binary() {
  return std::filesystem::absolute(environment("ROWSTASH_BINARY", build_path("rowstash")));
}

Proxy::Proxy(const Database& database, ProxyOptions options) : Proxy(database.url(), std::move(options)) {}

Proxy::Proxy(std::string mysql_url, ProxyOptions options)
    : mysql_url_(std::move(mysql_url)), options_(std::move(options)) {
  write_config(options_.config);
  start();
}

Proxy::~Proxy() {
  process_.kill();
  const int status = process_.wait();
  const std::string text = log();
  const bool crashed = status > 128 && status != 128 + SIGKILL && status != 128 + SIGTERM;
  if (crashed || text.find("Sanitizer") != std::string::npos ||
      text.find("runtime error:") != std::string::npos) {
    std::cerr << "rowstash crashed, with status " << status << ":\n" << text;
  }
}

void Proxy::start() {
  CommandLine line{options_.program, "--mysql",  mysql_url_, "--listen",
                   loopback(port_),  "--config", config_name};
  if (!options_.redis.empty()) line = line + CommandLine{"--redis", options_.redis};
  if (options_.http) line = line + CommandLine{"--http", loopback(http_port_)};
  if (options_.threads > 0) line = line + CommandLine{"--threads", std::to_string(options_.threads)};
  process_.start(options_.launcher + line + options_.flags);
  process_.await_port(port_);
}

std::string Proxy::write_config(const std::string& toml) const {
  return process_.folder().write(config_name, toml);
}

double Proxy::metric(const std::string& name, const std::string& labels) const {
  process_.await_port(http_port_);
  std::optional<double> sum;
  std::istringstream lines(get("/metrics").body);
  for (std::string line; std::getline(lines, line);) {
    if (line.substr(0, line.find_first_of("{ ")) != name) continue;
    const bool wanted = line.find(labels, name.size()) != std::string::npos;
    sum = sum.value_or(0) + (wanted ? std::stod(line.substr(line.rfind(' '))) : 0);
  }
  if (!sum) throw std::runtime_error("no metric is called " + name);
  return *sum;
}

bool Proxy::logs(const std::string& text) const {
  return eventually([&] { return log().find(text) != std::string::npos; });
}

}  // namespace rowstash::test
