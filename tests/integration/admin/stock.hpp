// A table of 200 rows, and ways to ask a proxy about the reads of it.
#pragma once

#include <map>
#include <thread>

#include "shop.hpp"

namespace rowstash::test {

inline Client open_stock(const Database& database) {
  Client admin = open_shop(database);
  admin.query(
      "CREATE TABLE stock (id INT PRIMARY KEY, n INT, pad TEXT);"
      "INSERT INTO stock SELECT seq, 0, REPEAT('x', 2000) FROM seq_1_to_200");
  return admin;
}

inline Client shopper(const Proxy& proxy) {
  return proxy.connect({.schema = "shop"});
}

inline Result ask_admin(const Proxy& proxy, const std::string& words) {
  return proxy.connect({.user = "admin"}).query("ROWSTASH " + words);
}

inline std::string cell(const Result& result, const Row& row, const std::string& column) {
  return row.at(std::ranges::find(result.columns, column) - result.columns.begin());
}

/// The row of TOP SPENT whose statement has this in it.
inline std::map<std::string, std::string> shape_with(const Proxy& proxy, const std::string& part) {
  const Result top = ask_admin(proxy, "TOP SPENT 100");
  std::map<std::string, std::string> found;
  for (const Row& row : top.rows)
    for (const std::string& column : top.columns)
      if (cell(top, row, "statement").find(part) != std::string::npos) found[column] = cell(top, row, column);
  return found;
}

inline void rest(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

}  // namespace rowstash::test
