#include "support/files.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

namespace rowstash::test {
namespace {

std::string make_folder(const std::string& parent, const std::string& prefix) {
  std::string path = parent + "/" + prefix + "XXXXXX";
  if (!mkdtemp(path.data())) throw std::system_error(errno, std::generic_category(), "mkdtemp " + path);
  return path;
}

/// Holds every TempFolder. A shell removes it at the end of its input, which comes when this program
/// ends in any way. The shell waits a moment for the servers to die, and holds none of our outputs.
const std::string& root_folder() {
  static const std::string root = [] {
    std::string path = make_folder(std::filesystem::temp_directory_path(), "rowstash-");
    static FILE* const janitor = popen(
        R"(trap '' INT TERM HUP; exec >/dev/null 2>&1; read -r root; read -r _; sleep 1; rm -rf "$root")",
        "we");
    if (!janitor) throw std::system_error(errno, std::generic_category(), "popen");
    std::fprintf(janitor, "%s\n", path.c_str());
    std::fflush(janitor);
    return path;
  }();
  return root;
}

}  // namespace

TempFolder::TempFolder() : path_(make_folder(root_folder(), "")) {}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempFolder::write(const std::string& name, std::string_view text) const {
  std::string file = *this / name;
  if (!(std::ofstream(file, std::ios::binary) << text << std::flush)) {
    throw std::runtime_error("cannot write " + file);
  }
  return file;
}

std::string read_file(const std::string& path, std::size_t from) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream text;
  text << file.seekg(static_cast<std::streamoff>(from)).rdbuf();
  return text.str();
}

std::string source_path(const std::string& relative) {
  return read_file(build_path("source_folder.txt")) + "/" + relative;
}

std::string build_path(const std::string& relative) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / relative;
}

std::string cache_path(const std::string& relative) {
  const std::string folder = environment("XDG_CACHE_HOME", environment("HOME") + "/.cache") + "/rowstash";
  std::filesystem::create_directories(folder);
  return folder + "/" + relative;
}

std::string environment(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value && *value ? value : otherwise;
}

}  // namespace rowstash::test
