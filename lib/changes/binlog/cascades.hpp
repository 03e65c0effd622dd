// Works out what foreign keys do to child tables, since no server logs that.
#pragma once

#include "cache/table_change.hpp"

namespace rowstash::changes {

class CascadeEffects {
 public:
  /// The change stands for any number of the table's rows. Its images have only the columns of the foreign
  /// key.
  virtual void on_child_rows(const sql::Table& table, const cache::RowChange& rows) = 0;
  /// Any of the table's rows may have changed.
  virtual void on_child_table(const sql::TableName& table) = 0;

 protected:
  ~CascadeEffects() = default;
};

/// For an update or a delete of one row of the catalog's table. It leaves out the catalog's
/// cascades_in_doubt().
void follow_cascades(const sql::Catalog& catalog, const sql::Table& table, const cache::RowChange& row,
                     CascadeEffects& effects);

}  // namespace rowstash::changes
