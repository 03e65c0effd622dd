// Whether a connection may hold LOCK TABLES or GET_LOCK, which apps take to order themselves after other
// writers.
#pragma once

#include <set>

#include "session/request.hpp"

namespace rowstash::session {

class Locks {
 public:
  static constexpr std::size_t max_names = 64;

  bool any() const { return tables_ || named(); }
  bool tables() const { return tables_; }
  bool named() const { return unnamed_ || !named_.empty(); }
  /// `statement` is what the request ran.
  void after(const sql::Analysis& statement, const Request& request, bool succeeded);

 private:
  void note_taken(const sql::Analysis& statement, const Request& request);
  void note_released(const sql::Analysis& statement, const Request& request);

  bool tables_ = false;
  bool unnamed_ = false;  ///< It may hold one whose name is not known.
  std::multiset<std::string> named_;
};

}  // namespace rowstash::session
