#include "drivers.hpp"

#include <filesystem>

namespace rowstash::test {
namespace {

std::string script(const std::string& name) {
  return source_path("tests/integration/clients/" + name);
}

std::string filled(std::string sql, const std::string& parameter) {
  return parameter.empty() ? sql : sql.replace(sql.find('?'), 1, parameter);
}

CommandLine vendor_tool(const std::string& program, std::uint16_t port) {
  return {"env",
          std::string("MYSQL_PWD=") + account_password,
          program,
          "--no-defaults",
          "--host=127.0.0.1",
          "--port=" + std::to_string(port),
          "--user=app"};
}

std::string beside_mysqld(const std::string& name) {
  return std::filesystem::absolute(environment("ROWSTASH_MYSQLD")).parent_path().parent_path() / "bin" / name;
}

Driver scripted(std::string name, const CommandLine& start) {
  return {std::move(name), [start](std::uint16_t port, const std::string& sql, const std::string& parameter) {
            return output_of(start + CommandLine{std::to_string(port), sql} +
                             (parameter.empty() ? CommandLine{} : CommandLine{parameter}));
          }};
}

Driver command_line(std::string name, Flavor vendor) {
  return {std::move(name),
          [vendor](std::uint16_t port, const std::string& sql, const std::string& parameter) {
            return output_of(shell(vendor, port) + CommandLine{"shop", "-e", filled(sql, parameter)});
          }};
}

std::string read_text(std::uint16_t port, const std::string& sql, const std::string& parameter) {
  return Client(port, {.schema = "shop"}).text(filled(sql, parameter));
}

std::string read_prepared(std::uint16_t port, const std::string& sql, const std::string& parameter) {
  Client client(port, {.schema = "shop"});
  return (parameter.empty() ? client.execute(sql) : client.execute(sql, {std::stol(parameter)})).text();
}

CommandLine compiled_java() {
  static const TempFolder classes;
  output_of({"javac", "-J-XX:TieredStopAtLevel=1", "-d", classes.path(), script("Read.java")});
  return {"java", "-XX:TieredStopAtLevel=1", "-cp",
          classes.path() + ":/usr/share/java/mariadb-java-client.jar", "Read"};
}

std::vector<Driver> find_drivers() {
  const CommandLine node{"env", "NODE_PATH=" + cache_path("node/node_modules"), "node", script("read.js")};
  std::vector<Driver> all{
      {"libmysqlclient, text", read_text},
      {"libmysqlclient, prepared", read_prepared},
      // Debian's packages are for Debian's interpreter, whatever comes first on PATH.
      scripted("PyMySQL", {"/usr/bin/python3", script("read.py")}),
      scripted("PDO, emulated", {"php", script("read.php"), "emulated"}),
      scripted("PDO, native", {"php", script("read.php"), "native"}),
      scripted("mysqli, persistent", {"php", script("read_persistent.php")}),
      scripted("Connector/J", compiled_java()),
      scripted("mysql2, query", node + CommandLine{"query"}),
      scripted("mysql2, execute", node + CommandLine{"execute"}),
      command_line("mariadb", Flavor::mariadb),
  };
  if (available(Flavor::mysql)) all.push_back(command_line("mysql", Flavor::mysql));
  return all;
}

}  // namespace

const std::vector<Driver>& drivers() {
  static const std::vector<Driver> all = find_drivers();
  return all;
}

CommandLine shell(Flavor vendor, std::uint16_t port) {
  return vendor_tool(vendor == Flavor::mysql ? beside_mysqld("mysql") : "mariadb", port);
}

CommandLine dump_tool(Flavor vendor, std::uint16_t port) {
  return vendor_tool(vendor == Flavor::mysql ? beside_mysqld("mysqldump") : "mariadb-dump", port);
}

}  // namespace rowstash::test
