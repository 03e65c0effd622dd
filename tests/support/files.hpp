// Files and folders for tests. Failures throw.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace rowstash::test {

/// A new folder, removed with its contents by the destructor, or soon after the program dies.
class TempFolder {
 public:
  TempFolder();
  ~TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  /// Creates or replaces a file in the folder, and returns its path.
  std::string write(const std::string& name, std::string_view text) const;

 private:
  std::string path_;
};

std::string read_file(const std::string& path, std::size_t from = 0);

/// The path of a file of the checkout, such as "docs/configuration.md".
std::string source_path(const std::string& relative);
/// The path of a file of the build folder.
std::string build_path(const std::string& relative);
/// The path of a file in the folder that outlives a run, ~/.cache/rowstash.
std::string cache_path(const std::string& relative);

/// The value of an environment variable, or `otherwise` if it is unset or empty.
std::string environment(const char* name, const std::string& otherwise = "");

}  // namespace rowstash::test
