// The command line.
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/program_options.hpp>
#include <filesystem>
#include <iostream>

#include "proxy/admin/check.hpp"
#include "proxy/daemon.hpp"

namespace {

namespace options = boost::program_options;
using namespace rowstash;

options::options_description describe_flags() {
  const auto text = [](const char* name) { return options::value<std::string>()->value_name(name); };
  options::options_description flags(
      "Usage: rowstash --mysql URL [--redis URL] [OPTION]...\n"
      "A read-through result-set cache for MySQL and MariaDB.\n"
      "Each option with a value can also come from the environment, as ROWSTASH_MYSQL does.\n\nOptions",
      100);
  auto add = flags.add_options();
  add("mysql", text("URL"), "the server: mysql://USER:PASSWORD@HOST:PORT");
  add("redis", text("URL"), "redis://HOST:PORT; without it, only memory is used");
  add("listen", text("HOST:PORT"),
      "where apps connect (127.0.0.1:3307); several, or a socket's path, with commas");
  add("http", text("HOST:PORT"), "serve /metrics, /healthz, /readyz and the dashboard (off)");
  add("config", text("FILE"), "a TOML file of settings and rules; flags win over it");
  add("threads", text("N"), "I/O threads (one for each core)");
  add("take-over", "take the ports from a running Rowstash, which then drains");
  add("check", "test the file, the server and Redis, and exit");
  add("version", "print the version");
  add("help,h", "print this");
  return flags;
}

std::string flag_of_variable(const std::string& name) {
  for (const char* flag : {"mysql", "redis", "listen", "http", "config", "threads"})
    if (name == "ROWSTASH_" + boost::to_upper_copy(std::string(flag))) return flag;
  return "";
}

int run_command(int argc, char** argv) {
  const auto flags = describe_flags();
  options::variables_map given;
  options::store(options::command_line_parser(argc, argv).options(flags).positional({}).run(), given);
  options::store(options::parse_environment(flags, flag_of_variable), given);
  if (given.contains("help")) {
    std::cout << flags;
    return 0;
  }
  if (given.contains("version")) {
    std::cout << "rowstash " ROWSTASH_VERSION "\n";
    return 0;
  }

  policy::Overrides overrides;
  for (const char* name : {"mysql", "redis", "listen", "http", "threads"})
    if (given.contains(name)) overrides.emplace_back(name, given[name].as<std::string>());
  const std::string file = given.contains("config") ? given["config"].as<std::string>() : "";
  const auto load = [&] { return policy::load(file, overrides); };
  if (given.contains("check")) {
    spdlog::set_level(spdlog::level::off);  // Each fault gets one line of the report.
    return proxy::admin::check(load()) ? 0 : 1;
  }
  // The path is read now, as an upgrade puts another file there.
  std::vector<std::string> command(argv, argv + argc);
  command[0] = std::filesystem::read_symlink("/proc/self/exe");
  proxy::run_daemon(load, given.contains("take-over"), command);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    spdlog::set_default_logger(spdlog::stderr_logger_mt("rowstash"));
    spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
    return run_command(argc, argv);
  } catch (const options::error& error) {
    std::cerr << "rowstash: " << error.what() << "; see --help\n";
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "rowstash: " << error.what() << '\n';
    return 1;
  }
}
