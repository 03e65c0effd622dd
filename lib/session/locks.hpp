// Whether a connection may hold LOCK TABLES or GET_LOCK. Apps take those to order themselves after other
// writers, so their reads go to the server.
#pragma once

#include <set>

#include "sql/analysis.hpp"

namespace rowstash::session {

class Locks {
 public:
  static constexpr std::size_t max_names = 64;

  bool any() const { return tables_ || unnamed_ || !named_.empty(); }
  bool tables() const { return tables_; }
  void after(const sql::Analysis& statement, const sql::Scan& scan, bool succeeded);

 private:
  bool tables_ = false;
  bool unnamed_ = false;  ///< It may hold one whose name is not known.
  std::multiset<std::string> named_;
};

}  // namespace rowstash::session
