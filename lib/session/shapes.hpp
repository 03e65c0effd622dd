// What is known of each statement shape: its analysis, and how it has fared.
#pragma once

#include <functional>
#include <unordered_map>

#include "cache/admission.hpp"
#include "session/deferrable.hpp"
#include "session/work_estimate.hpp"

namespace rowstash::rows {
struct Plan;
}

namespace rowstash::session {

/// Its times are the server's.
struct ShapeCounts {
  struct Cause {
    std::string_view code, remedy;  ///< Both are constants, which bounds how many there are.
    std::uint64_t misses = 0;

    bool is_like(const Cause& other) const {
      return remedy.data() == other.remedy.data() && code == other.code;
    }
  };

  std::uint64_t hits = 0, misses = 0;
  std::uint64_t others = 0;     ///< Times that it ran on the server and was no read.
  std::uint64_t would_hit = 0;  ///< Hits that `verify` sent to the server.
  std::uint64_t needless = 0;   ///< Misses whose result was that of the entry which they replaced.
  std::chrono::microseconds saved{0}, would_save{0}, spent{0};
  std::string_view reason;  ///< The code of why it last went to the server.
  std::vector<Cause> causes;

  void add_misses(const Cause& cause);
  std::uint64_t misses_for(std::string_view code) const;
  void add(const ShapeCounts& more);
  /// Leaves what has been added since they were `earlier`.
  void subtract(const ShapeCounts& earlier);
};

/// What operators see of a shape. Shapes that differ only in the length of a list have the same id.
struct ShapeName {
  std::uint64_t id = 0;
  std::string text;  ///< As policy::fold_lists() gives it, up to Shapes::max_shape_size.
  std::string schema;
  sql::Dialect dialect;
  std::vector<sql::TableName> tables;
  sql::Refusal refusal;
};
using ShapeNamePtr = std::shared_ptr<const ShapeName>;

struct Shape {
  Shape() = default;
  explicit Shape(sql::Analysis known) : analysis(std::move(known)) {}

  ShapeNamePtr name;     ///< Null for a command that has no statement.
  std::uint64_t id = 0;  ///< Of all of its text, with the lists as they are.
  std::uint64_t catalog_version = 0;
  sql::Analysis analysis;
  Deferrable deferrable;
  std::vector<cache::Tag> definition_tags;  ///< Of a cacheable read.
  bool has_scores = false;                  ///< Its footprint has scored tables.
  bool may_lose_index = false;              ///< A later execute of it may get a worse plan than the first.
  bool names_table = false;                 ///< Itself, and not only through a stored function.
  bool is_savepoint = false;                ///< It is exactly SAVEPOINT and a name.
  bool is_about_savepoint = false;          ///< That, or RELEASE SAVEPOINT or ROLLBACK TO.

  // These follow from words in the statement, so each may be set where it does not hold.
  bool sets_found_rows = false;  ///< Something in it leaves a new FOUND_ROWS().
  bool changes_schema = false;   ///< The default one.
  bool shows_no_schema = false;  ///< It calls DATABASE() where none is chosen, and no command unsets one.
  bool rereads_privileges = false;
  bool may_set_found_rows =
      false;  ///< Only the server knows whether it does, and whether warnings outlast it.
  /// The server must have FOUND_ROWS() before it, as it may leave that for later statements.
  bool needs_found_rows = false;
  bool may_undo_snapshot = false;  ///< ROLLBACK TO a savepoint from before the first read does.
  bool runs_other_sql = false;     ///< A syntax error may come after some of it has run.

  std::shared_ptr<const rows::Plan> plan;  ///< Null until a read of this shape has missed.
  ShapeCounts counts;
  WorkEstimate work;
  cache::Credit credit;
  cache::ProbeCredit probe_credit;
  cache::RedisAllowance redis;
  std::uint32_t last_row_count = 0;
  std::optional<std::chrono::microseconds> last_cost;
  bool used = true;  ///< Since the table was last swept.
  Timings timings;   ///< Of its runs on the server.
};

using ShapePtr = std::shared_ptr<Shape>;

/// One thread's table of shapes, and the catalog that they were analysed under.
class Shapes {
 public:
  static constexpr std::size_t max_shapes = 4096;
  static constexpr std::size_t max_bytes = 32 << 20;       ///< Of their text and their trees.
  static constexpr std::size_t max_shape_size = 64 << 10;  ///< A longer one is analysed each time.

  /// It is called with each shape as that is destroyed, so that its counts are not lost. Set it first.
  void on_forgotten(std::function<void(const Shape&)> keep) { *keep_ = std::move(keep); }
  void set_catalog(sql::CatalogPtr catalog, std::uint64_t version);
  const sql::CatalogPtr& catalog() const { return catalog_; }
  std::uint64_t catalog_version() const { return catalog_version_; }

  ShapePtr find(const sql::Scan& scan, std::string_view schema);

  template <typename Visit>
  void for_each(Visit&& visit) const {
    for (const auto& slot : slots_) visit(*slot.second.shape);
    for (const auto& each : too_long_)
      if (const ShapePtr shape = each.lock()) visit(*shape);
  }

 private:
  struct Slot {
    sql::Dialect dialect;
    ShapePtr shape;
    std::size_t bytes = 0;
  };

  ShapePtr analyze(const sql::Scan& scan, std::string_view schema) const;
  void make_room();

  std::shared_ptr<std::function<void(const Shape&)>> keep_ =
      std::make_shared<std::function<void(const Shape&)>>();
  sql::CatalogPtr catalog_;
  std::uint64_t catalog_version_ = 0;
  std::unordered_multimap<std::string, Slot> slots_;  ///< By schema and shape, one for each dialect.
  std::vector<std::weak_ptr<Shape>> too_long_;  ///< For the table, and perhaps still in a client's hand.
  std::size_t bytes_ = 0;
  std::string key_;
};

}  // namespace rowstash::session
