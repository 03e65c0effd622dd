// One read: the footprint of its shape, with its own literals, arguments and settings.
#pragma once

#include "sql/footprint.hpp"
#include "sql/value.hpp"

namespace rowstash::sql {
class FootprintText;
}

namespace rowstash::cache {

/// The settings of a connection that decide how the server evaluates a condition.
struct Conventions {
  sql::Collation strings;  ///< Of the statement's string literals and arguments.
  sql::TimeZone zone;
  bool ordinary = false;            ///< No sql_mode is on that changes what a value is.
  bool sorts_whole = false;         ///< max_sort_length has not been lowered.
  bool refuses_zero_dates = false;  ///< NO_ZERO_DATE or NO_ZERO_IN_DATE is on.

  static Conventions of(std::string_view sql_mode, std::string_view character_set_client,
                        std::string_view collation_connection, std::string_view time_zone,
                        std::uint64_t max_sort_length);
};

/// It borrows all that it is made from. One thread at a time uses it.
class BoundRead {
 public:
  /// `footprint` is of the scan's shape. Unless there is a parameter for each placeholder, none is known.
  BoundRead(const sql::Footprint& footprint, const sql::Scan& scan,
            std::span<const wire::Parameter> parameters, const Conventions& conventions)
      : footprint_(footprint), scan_(scan), parameters_(parameters), conventions_(conventions) {}

  const sql::Footprint& footprint() const { return footprint_; }
  const sql::Scan& scan() const { return scan_; }
  const Conventions& conventions() const { return conventions_; }

  /// Has it stand for the same statement with another value for the footprint's moving bound.
  void set_moving_bound(sql::Value bound) { moved_ = std::move(bound); }

  /// For its probes, and for words about it.
  sql::FootprintText text() const;

  /// Of the literal or the placeholder at this position in the statement.
  sql::Value token(std::size_t at) const;
  /// Of a constant expression of the footprint. It is unknown where only the server can tell.
  sql::Value constant(const sql::Expression& expression) const;
  /// Whether rows that it does not return may make it warn or fail. It is found out once.
  bool risks_warnings() const;

 private:
  sql::Value literal(const sql::Expression& expression, std::size_t at) const;
  sql::Value prefixed(const sql::Expression& expression) const;
  /// Of one whose second operand is an INTERVAL.
  sql::Value shifted(const sql::Expression& expression) const;

  const sql::Footprint& footprint_;
  const sql::Scan& scan_;
  std::span<const wire::Parameter> parameters_;
  Conventions conventions_;
  std::optional<sql::Value> moved_;
  mutable std::optional<bool> risks_warnings_;
};

}  // namespace rowstash::cache
