// The table that these tests rank.
#pragma once

#include "ranking/ranked_table.hpp"

namespace rowstash::ranking {

/// game.players (id INT PRIMARY KEY, season INT, score INT, name TEXT)
inline sql::CatalogPtr players_catalog() {
  sql::Table table{.name = {"game", "players"}, .engine = "InnoDB", .indexes = {{"PRIMARY", true, {0}}}};
  table.columns = {{.name = "id", .type = sql::ColumnType("int"), .nullable = false},
                   {.name = "season", .type = sql::ColumnType("int")},
                   {.name = "score", .type = sql::ColumnType("int")},
                   {.name = "name", .type = sql::ColumnType("text")}};
  return std::make_shared<const sql::Catalog>(sql::Definitions{.tables = {table}});
}

inline policy::Ranking by_score(std::string group = "") {
  return {{"game", "players"}, "score", std::move(group)};
}

}  // namespace rowstash::ranking
