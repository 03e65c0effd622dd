#include "sql/builtins.hpp"

#include <unordered_map>

#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

constexpr std::string_view reserved_words =
    "all and as between binary both by case distinct distinctrow div else except exists for from group "
    "having "
    "high_priority in index intersect interval is key leading like limit not on or partition regexp return "
    "rlike "
    "select set sql_big_result sql_calc_found_rows sql_small_result straight_join then trailing union using "
    "values when where xor bigint blob character dec decimal double float int integer mediumint numeric "
    "precision real smallint tinyint varbinary varchar varying";

constexpr std::string_view pure_functions =
    // Syntax and types whose names are not reserved.
    "against match any some columns cube rollup escape groups minus of over range returning row rows sets "
    "value "
    "window "
    "sql_buffer_result sql_cache sql_no_cache bit datetime enum nchar nvarchar text "
    // Choice, comparison and conversion.
    "cast coalesce convert decode_oracle greatest grouping if ifnull isnull least name_const nullif nvl nvl2 "
    "charset coercibility collation database schema "
    // Numbers.
    "abs acos asin atan atan2 bit_count ceil ceiling conv cos cot crc32 crc32c degrees exp floor ln log "
    "log10 "
    "log2 mod pi pow power radians round sign sin sqrt tan truncate "
    // Text.
    "ascii bin bit_length char char_length character_length chr concat concat_operator_oracle concat_ws elt "
    "export_set extractvalue field find_in_set format format_bytes format_pico_time from_base64 hex insert "
    "instr "
    "lcase left length lengthb locate lower lpad lpad_oracle ltrim ltrim_oracle make_set mid "
    "natural_sort_key oct "
    "octet_length ord position quote regexp_instr regexp_like regexp_replace regexp_substr repeat replace "
    "replace_oracle reverse right rpad rpad_oracle rtrim rtrim_oracle sformat soundex space strcmp substr "
    "substr_oracle substring substring_index to_base64 to_char trim trim_oracle ucase unhex updatexml upper "
    "weight_string "
    // Dates and times.
    "add_months adddate addtime convert_tz date date_add date_format date_sub datediff day dayname "
    "dayofmonth "
    "dayofweek dayofyear extract from_days from_unixtime get_format hour last_day makedate maketime "
    "microsecond "
    "minute month monthname period_add period_diff quarter sec_to_time second str_to_date subdate subtime "
    "time "
    "time_format time_to_sec timediff timestamp timestampadd timestampdiff to_days to_seconds unix_timestamp "
    "week "
    "weekday weekofyear year yearweek "
    // Digests and addresses.
    "bin_to_uuid compress inet6_aton inet6_ntoa inet_aton inet_ntoa is_ipv4 is_ipv4_compat is_ipv4_mapped "
    "is_ipv6 "
    "is_uuid md5 sha sha1 sha2 uncompress uncompressed_length uuid_to_bin "
    // Windows.
    "cume_dist dense_rank first_value lag last_value lead median nth_value ntile percent_rank "
    "percentile_cont "
    "percentile_disc rank row_number "
    // JSON and dynamic columns.
    "column_add column_check column_create column_delete column_exists column_get column_json column_list "
    "json_array json_array_append json_array_insert json_array_intersect json_compact json_contains "
    "json_contains_path json_depth json_detailed json_equals json_exists json_extract json_insert "
    "json_key_value "
    "json_keys json_length json_loose json_merge json_merge_patch json_merge_preserve json_normalize "
    "json_object "
    "json_object_filter_keys json_object_to_array json_overlaps json_pretty json_query json_quote "
    "json_remove "
    "json_replace json_schema_valid json_schema_validation_report json_search json_set json_table json_type "
    "json_unquote json_valid json_value "
    // Vectors.
    "distance from_vector string_to_vector to_vector vec_distance_cosine vec_distance_euclidean vec_fromtext "
    "vec_totext vector_dim vector_to_string "
    // Geometry that has no ST_ form.
    "geomcollection geometrycollection linestring multilinestring multipoint multipolygon point polygon "
    "mbrcontains mbrcoveredby mbrcovers mbrdisjoint mbrequal mbrequals mbrintersects mbroverlaps mbrtouches "
    "mbrwithin";

// These are pure after "st_".
constexpr std::string_view geometry_functions =
    "asgeojson buffer_strategy difference distance distance_sphere frechetdistance geohash "
    "geomcollfromtxt geomfromgeojson hausdorffdistance intersection isvalid latfromgeohash latitude "
    "length lineinterpolatepoint lineinterpolatepoints longfromgeohash longitude makeenvelope "
    "numinteriorring pointatdistance pointfromgeohash relate simplify swapxy symdifference transform "
    "union validate";

// So are these, which MariaDB also has without it.
constexpr std::string_view old_geometry_functions =
    "area asbinary astext aswkb aswkt boundary buffer centroid contains convexhull crosses dimension "
    "disjoint endpoint envelope equals exteriorring geomcollfromtext geomcollfromwkb "
    "geometrycollectionfromtext geometrycollectionfromwkb geometryfromtext geometryfromwkb geometryn "
    "geometrytype geomfromtext geomfromwkb glength interiorringn intersects isclosed isempty isring "
    "issimple linefromtext linefromwkb linestringfromtext linestringfromwkb mlinefromtext mlinefromwkb "
    "mpointfromtext mpointfromwkb mpolyfromtext mpolyfromwkb multilinestringfromtext "
    "multilinestringfromwkb multipointfromtext multipointfromwkb multipolygonfromtext multipolygonfromwkb "
    "numgeometries numinteriorrings numpoints overlaps pointfromtext pointfromwkb pointn pointonsurface "
    "polyfromtext polyfromwkb polygonfromtext polygonfromwkb srid startpoint touches within x y";

constexpr std::string_view aggregate_functions =
    "any_value avg bit_and bit_or bit_xor count group_concat json_arrayagg json_objectagg max min st_collect "
    "std stddev "
    "stddev_pop stddev_samp sum var_pop var_samp variance";

constexpr std::string_view changing_functions =
    // The clock and chance.
    "curdate current_date current_time current_timestamp curtime localtime localtimestamp now rand "
    "random_bytes "
    "sys_guid sysdate utc_date utc_time utc_timestamp uuid uuid_short uuid_v4 uuid_v7 "
    // The connection, and its earlier statements.
    "connection_id current_role current_user found_rows last_insert_id lastval nextval ps_current_thread_id "
    "ps_thread_id roles_graphml row_count rownum session_user setval system_user user "
    // Locks and waits.
    "benchmark get_lock is_free_lock is_used_lock master_gtid_wait master_pos_wait release_all_locks "
    "release_lock "
    "sleep source_pos_wait wait_for_executed_gtid_set wait_until_sql_thread_after_gtids "
    // The server's files, statistics and settings that are in no key. DEFAULT() may read the clock.
    "aes_decrypt aes_encrypt analyse binlog_gtid_pos decode decode_histogram default des_decrypt des_encrypt "
    "encode encrypt gtid_subset gtid_subtract icu_version json_storage_free json_storage_size kdf load_file "
    "old_password password statement_digest statement_digest_text validate_password_strength version "
    "wsrep_last_seen_gtid wsrep_last_written_gtid wsrep_sync_wait_upto_gtid";

std::unordered_map<std::string, Builtin> list_builtins() {
  std::unordered_map<std::string, Builtin> all;
  const auto add = [&](std::string_view words, Builtin kind, const std::string& prefix = {}) {
    for (std::size_t start = 0; start < words.size();) {
      const std::size_t end = std::min(words.find(' ', start), words.size());
      all.emplace(prefix + std::string(words.substr(start, end - start)), kind);
      start = end + 1;
    }
  };
  add(reserved_words, Builtin::reserved);
  add(pure_functions, Builtin::pure);
  add(geometry_functions, Builtin::pure, "st_");
  add(old_geometry_functions, Builtin::pure, "st_");
  add(old_geometry_functions, Builtin::pure);
  add(aggregate_functions, Builtin::aggregate);
  add(changing_functions, Builtin::changing);
  return all;
}

}  // namespace

Builtin builtin(std::string_view name) {
  static const auto all = list_builtins();
  const auto found = all.find(lower(name));
  return found == all.end() ? Builtin::unknown : found->second;
}

}  // namespace rowstash::sql
