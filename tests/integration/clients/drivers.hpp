// Real clients, each at its default settings.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/database.hpp"

namespace rowstash::test {

struct Driver {
  std::string name;
  /// Connects to the schema "shop", reads, and gives the rows as this client shows them. `sql` has one
  /// placeholder for the integer `parameter`, or none if that is empty.
  std::function<std::string(std::uint16_t port, const std::string& sql, const std::string& parameter)> read;
};

const std::vector<Driver>& drivers();

/// A vendor's command-line client, or its dump tool, logging in as "app".
CommandLine shell(Flavor vendor, std::uint16_t port);
CommandLine dump_tool(Flavor vendor, std::uint16_t port);

}  // namespace rowstash::test
