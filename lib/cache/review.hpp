// What the judge consults about one read when an entry's tags do not settle the matter.
#pragma once

#include "cache/second_look.hpp"

namespace rowstash::cache {

/// It costs nothing until it is asked. One thread at a time uses it.
class Review {
 public:
  /// It borrows all of them, and scans the text only when that is needed.
  struct Statement {
    const sql::Footprint* footprint = nullptr;
    std::string_view text;
    sql::Dialect dialect;
    std::span<const wire::Parameter> parameters;
    Conventions conventions;
  };
  explicit Review(const Statement& statement) : statement_(statement) {}
  Review(const Review&) = delete;

  /// Takes a second look at the changes after `from`, and keeps what it finds.
  const Look& look(const Entry& entry, Stamp from, const Ledger& ledger);
  /// The latest look, if one was taken since forget().
  const std::optional<Look>& last() const { return last_; }
  void forget() { last_.reset(); }
  /// Why that look did not find the changes harmless, for people.
  std::string describe_last();

  /// The value of the statement's moving bound, if it has one that is a date or an integer.
  std::optional<sql::Value> bound();
  /// Whether the entry, which is of the same statement but for its moving bound, has this statement's rows.
  bool narrows(const Entry& entry);
  /// For a statement that has a footprint.
  const BoundRead& read();

 private:
  const Statement statement_;
  sql::Scan scan_;
  std::optional<BoundRead> read_;
  std::optional<Look> last_;
};

}  // namespace rowstash::cache
