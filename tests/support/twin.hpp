// Compares what a proxy answers with what its server does.
#pragma once

#include <optional>

#include "support/proxy.hpp"

namespace rowstash::test {

/// A connection through a proxy, and one of the same account straight to the server. A difference throws.
class Twin {
 public:
  Twin(const Database& database, const Proxy& proxy, const Login& login);

  /// Runs a statement that gives no rows, such as a SET, on both.
  void set(const std::string& sql);
  /// Sends a read to both, and gives the proxy's result. With parameters, it is prepared.
  Result same(const std::string& sql, const std::optional<std::vector<Parameter>>& parameters = {});
  /// The same, and gives whether the read raised this metric of the proxy's.
  bool raises(const std::string& metric, const std::string& sql,
              const std::optional<std::vector<Parameter>>& parameters = {});

  Client proxied, direct;

 private:
  const Proxy& proxy_;
};

/// The text of each block of a page of the manual that is fenced as this language.
std::vector<std::string> code_blocks(const std::string& page, const std::string& language);

/// A statement of a worked example, and the comment "-- SOURCE: ROWS" that follows it, if any.
struct ExampleStep {
  std::string sql, source, rows;  ///< `rows` are as Result::text() gives them.
};
/// The statements of a page's first SQL block.
std::vector<ExampleStep> worked_example(const std::string& page);

}  // namespace rowstash::test
