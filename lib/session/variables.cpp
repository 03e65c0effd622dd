#include "session/variables.hpp"

#include <cassert>

#include "sql/text.hpp"

namespace rowstash::session {
namespace {

/// These change values, column definitions or warnings.
constexpr std::string_view shape_values =
    "block_encryption_mode character_set_client character_set_collations character_set_results "
    "collation_connection collation_database collation_server default_collation_for_utf8mb4 "
    "default_regex_flags default_week_format div_precision_increment group_concat_max_len lc_messages "
    "lc_time_names max_error_count max_sort_length new note_verbosity old old_mode old_passwords path "
    "sql_auto_is_null sql_mode sql_notes sql_quote_show_create sql_select_limit standard_compliant_cte "
    "system_versioning_asof time_zone windowing_use_high_precision";

/// These can turn a result into an error.
constexpr std::string_view shape_errors =
    "connection_memory_limit cte_max_recursion_depth max_allowed_packet max_join_size "
    "max_points_in_geometry max_recursive_iterations max_session_mem_used parser_max_mem_size "
    "range_optimizer_max_mem_size sql_big_selects sql_safe_updates tmp_disk_table_size";

/// These change the kind of plan, and so the order of rows and the flags of columns.
constexpr std::string_view shape_plans =
    "big_tables expensive_subquery_limit in_predicate_conversion_threshold join_buffer_size "
    "join_cache_level max_heap_table_size optimizer_prune_level optimizer_search_depth optimizer_switch "
    "optimizer_use_condition_selectivity sort_buffer_size sql_buffer_result tmp_table_size "
    "use_secondary_engine use_stat_tables";

/// The probe puts these into the key in another form.
constexpr std::string_view keyed_by_others =
    "character_set_connection character_set_database character_set_server tmp_memory_table_size timestamp";

/// These decide whether and when a connection may hit, and not what it gets.
constexpr std::string_view decide_hits =
    "autocommit group_replication_consistency idle_readonly_transaction_timeout idle_transaction_timeout "
    "idle_write_transaction_timeout innodb_lock_wait_timeout interactive_timeout lock_wait_timeout "
    "max_execution_time max_statement_time query_cache_type session_track_gtids "
    "session_track_transaction_info transaction_isolation tx_isolation wait_timeout wsrep_causal_reads "
    "wsrep_dirty_reads wsrep_on wsrep_sync_wait";

/// These tune how the server gets to an answer that SQL allows.
constexpr std::string_view tune_speed =
    "connection_memory_chunk_size enable_secondary_engine_statistics eq_range_index_dive_limit "
    "global_connection_memory_tracking innodb_parallel_read_threads internal_tmp_mem_storage_engine "
    "join_buffer_space_limit max_length_for_sort_data max_rowid_filter_size max_seeks_for_key "
    "mrr_buffer_size multi_range_count optimizer_adjust_secondary_key_costs optimizer_extra_pruning_depth "
    "optimizer_join_limit_pref_ratio optimizer_max_sel_arg_weight optimizer_max_sel_args "
    "optimizer_max_subgraph_pairs optimizer_selectivity_sampling_limit optimizer_trace "
    "optimizer_trace_features optimizer_trace_limit optimizer_trace_max_mem_size optimizer_trace_offset "
    "query_alloc_block_size query_prealloc_size range_alloc_block_size read_buffer_size "
    "read_rnd_buffer_size rowid_merge_buff_size secondary_engine_cost_threshold set_operations_buffer_size";

/// These concern writes, DDL, logs, the network, or statements and functions that are never cached.
constexpr std::string_view concern_no_read =
    "alter_algorithm analyze_max_length analyze_sample_percentage aria_repair_threads aria_sort_buffer_size "
    "aria_stats_method auto_increment_increment auto_increment_offset binlog_alter_two_phase "
    "binlog_annotate_row_events binlog_direct_non_transactional_updates binlog_format binlog_row_image "
    "binlog_row_value_options binlog_rows_query_log_events binlog_transaction_compression "
    "binlog_transaction_compression_level_zstd bulk_insert_buffer_size character_set_filesystem "
    "check_constraint_checks column_compression_threshold column_compression_zlib_level "
    "column_compression_zlib_strategy column_compression_zlib_wrap completion_type "
    "deadlock_search_depth_long deadlock_search_depth_short deadlock_timeout_long deadlock_timeout_short "
    "default_master_connection default_storage_engine default_table_encryption default_tmp_storage_engine "
    "end_markers_in_json enforce_storage_engine error_count explain_format explain_json_format_version "
    "explicit_defaults_for_timestamp external_table_secondary_storage_engine external_table_storage_engine "
    "external_user foreign_key_checks generated_random_password_length gtid_domain_id gtid_next gtid_owned "
    "gtid_seq_no histogram_generation_max_mem_size histogram_size histogram_type identity "
    "immediate_server_version in_transaction information_schema_stats_expiry innodb_compression_default "
    "innodb_ddl_buffer_size innodb_ddl_threads innodb_default_encryption_key_id innodb_ft_enable_stopword "
    "innodb_ft_user_stopword_table innodb_snapshot_isolation innodb_strict_mode innodb_support_xa "
    "innodb_table_locks innodb_tmpdir insert_id keep_files_on_create last_gtid last_insert_id "
    "log_disabled_statements log_queries_not_using_indexes log_slow_admin_statements "
    "log_slow_disabled_statements log_slow_filter log_slow_max_warnings log_slow_min_examined_row_limit "
    "log_slow_query log_slow_query_time log_slow_rate_limit log_slow_slave_statements log_slow_verbosity "
    "log_warnings long_query_time low_priority_updates max_delayed_threads max_insert_delayed_threads "
    "max_relay_log_size max_sp_recursion_depth max_tmp_tables max_user_connections min_examined_row_limit "
    "myisam_repair_threads myisam_sort_buffer_size myisam_stats_method net_buffer_length net_read_timeout "
    "net_retry_count net_write_timeout old_alter_table original_commit_timestamp original_server_version "
    "preload_buffer_size print_identified_with_as_hex profiling profiling_history_size progress_report_time "
    "proxy_user pseudo_replica_mode pseudo_slave_mode pseudo_thread_id query_cache_strip_comments "
    "query_cache_wlock_invalidate rand_seed1 rand_seed2 rbr_exec_mode require_row_format "
    "restrict_fk_on_non_standard_key resultset_metadata select_into_buffer_size select_into_disk_sync "
    "select_into_disk_sync_delay server_id session_track_schema session_track_state_change "
    "session_track_system_variables show_create_table_skip_secondary_engine show_create_table_verbosity "
    "show_gipk_in_create_table_and_information_schema show_old_temporals skip_parallel_replication "
    "skip_replication slow_query_log sql_generate_invisible_primary_key sql_if_exists sql_log_bin "
    "sql_log_off sql_require_primary_key sql_slave_skip_counter sql_warnings statement_id storage_engine "
    "system_versioning_alter_history system_versioning_insert_history tcp_nodelay terminology_use_previous "
    "thread_pool_priority transaction_alloc_block_size transaction_allow_batching transaction_prealloc_size "
    "transaction_read_only transaction_write_set_extraction tx_read_only unique_checks "
    "updatable_views_with_limit warning_count wsrep_gtid_seq_no wsrep_osu_method wsrep_retry_autocommit "
    "wsrep_trx_fragment_size wsrep_trx_fragment_unit xa_detach_on_prepare";

/// All that setting one of these does shows in other variables, or in LAST_INSERT_ID().
constexpr std::string_view follow_others =
    "character_set_connection character_set_database character_set_server identity last_insert_id "
    "log_slow_min_examined_row_limit log_slow_query_time max_insert_delayed_threads storage_engine "
    "tmp_memory_table_size tx_isolation tx_read_only wsrep_causal_reads";

/// These cannot be given their value by a SET on another connection. They are read-only, global on one of the
/// servers, or good for one statement; or setting them does more than keep a value, or reading them warns.
constexpr std::string_view stay =
    "default_master_connection enforce_storage_engine error_count external_user immediate_server_version "
    "in_transaction innodb_tmpdir insert_id last_gtid log_disabled_statements log_queries_not_using_indexes "
    "log_slow_admin_statements log_slow_slave_statements max_allowed_packet max_length_for_sort_data "
    "max_relay_log_size max_user_connections net_buffer_length new optimizer_trace original_commit_timestamp "
    "original_server_version path profiling profiling_history_size proxy_user query_prealloc_size "
    "rand_seed1 rand_seed2 rbr_exec_mode require_row_format resultset_metadata server_id "
    "skip_parallel_replication skip_replication slow_query_log sql_log_bin sql_log_off "
    "sql_slave_skip_counter statement_id system_versioning_asof terminology_use_previous timestamp "
    "transaction_allow_batching transaction_prealloc_size transaction_write_set_extraction warning_count "
    "wsrep_gtid_seq_no wsrep_on wsrep_osu_method wsrep_trx_fragment_size wsrep_trx_fragment_unit";

bool stays(std::string_view name) {
  return sql::among(name, stay) || name.starts_with("binlog_") || name.starts_with("gtid_") ||
         name.starts_with("pseudo_");
}

std::vector<std::string_view> names_in(std::initializer_list<std::string_view> lists) {
  std::vector<std::string_view> names;
  for (std::string_view list : lists) {
    for (; !list.empty(); list.remove_prefix(std::min(names.back().size() + 1, list.size())))
      names.push_back(list.substr(0, list.find(' ')));
  }
  return names;
}

std::vector<CarriedVariable> list_carried() {
  const auto shaping = names_in({shape_values, shape_errors, shape_plans});
  std::vector<CarriedVariable> carried;
  for (const std::string_view name :
       names_in({shape_values, shape_errors, shape_plans, decide_hits, tune_speed, concern_no_read})) {
    if (!stays(name) && !sql::among(name, follow_others))
      carried.push_back({name, std::ranges::find(shaping, name) != shaping.end()});
  }
  std::ranges::sort(carried, {}, &CarriedVariable::name);
  assert(carried.size() <= VariableSet().size());
  return carried;
}

}  // namespace

const std::vector<CarriedVariable>& carried_variables() {
  static const auto carried = list_carried();
  return carried;
}

std::optional<std::size_t> carried_index(std::string_view name) {
  if (name.starts_with("tx_")) return carried_index("transaction" + std::string(name.substr(2)));
  const auto& carried = carried_variables();
  const auto found = std::ranges::lower_bound(carried, name, {}, &CarriedVariable::name);
  if (found == carried.end() || found->name != name) return std::nullopt;
  return static_cast<std::size_t>(found - carried.begin());
}

std::string name_on_server(std::string_view name, const sql::ServerFacts& facts) {
  if (facts.has_variable(name)) return std::string(name);
  constexpr std::string_view renamed = "transaction_";
  std::string older = name.starts_with(renamed) ? "tx_" + std::string(name.substr(renamed.size())) : "";
  return facts.has_variable(older) ? older : "";
}

bool is_carried(std::string_view name) {
  return carried_index(name) || sql::among(name, follow_others);
}

bool shapes_values(std::string_view name) {
  return sql::among(name, shape_values);
}

std::vector<std::string_view> shaping_variables_that_stay() {
  auto names = names_in({shape_values, shape_errors, shape_plans});
  std::erase_if(names, [](std::string_view name) { return !stays(name); });
  return names;
}

bool is_known_variable(std::string_view name) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{shape_values, shape_errors, shape_plans, keyed_by_others,
                                              decide_hits, tune_speed, concern_no_read},
      [name](std::string_view list) { return sql::among(name, list); });
}

}  // namespace rowstash::session
