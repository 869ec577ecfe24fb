package postgres

import (
	"cmp"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/lazy"
)

// secretSettings matches the settings that can hold a credential, in Go's syntax and in the server's.
const secretSettings = `conninfo|_command|password($|[^_]|_[^e])|passwd|secret|token|credential|(api|private|access|signing|encryption|master)_?key`

var secretSetting = lazy.Regexp("(?i)" + secretSettings)

var currentSetting = engine.Name{Schema: "pg_catalog", Name: "current_setting"}

// redactions keep credentials out of catalogs that are otherwise harmless. ANALYZE samples pg_authid like any table.
var redactions = map[string]*engine.Redaction{
	"pg_settings":        {Columns: "*", Where: "name !~* '" + secretSettings + "'"},
	"pg_stats":           {Columns: "*", Where: "schemaname <> 'pg_catalog' AND " + outsideSecrets},
	"pg_stats_ext":       {Columns: "*", Where: outsideSecrets},
	"pg_stats_ext_exprs": {Columns: "*", Where: outsideSecrets},
	"pg_user":            {Columns: "usename, usesysid, usecreatedb, usesuper, userepl, usebypassrls, passwd, valuntil, " + withoutSecrets("useconfig"), Where: "true"},
	"pg_roles": {Where: "true", Columns: "rolname, rolsuper, rolinherit, rolcreaterole, rolcreatedb, rolcanlogin, rolreplication, rolconnlimit, " +
		"rolpassword, rolvaliduntil, rolbypassrls, " + withoutSecrets("rolconfig") + ", oid"},
}

// withoutSecrets selects an array of name=value settings, less those that can hold a credential.
func withoutSecrets(column string) string {
	return "(SELECT pg_catalog.array_agg(s) FROM pg_catalog.unnest(" + column + ") s WHERE pg_catalog.split_part(s, '=', 1) !~* '" + secretSettings + "') AS " + column
}

// The relations of pg_catalog that hold no credentials, no files and nothing of other connections. The rest are Sensitive.
var (
	publicCatalogs = engine.NewNameSet("pg_timezone_abbrevs pg_timezone_names pg_wait_events")
	systemCatalogs = engine.NewNameSet(`pg_aggregate pg_am pg_amop pg_amproc pg_attrdef pg_attribute pg_auth_members
		pg_available_extension_versions pg_available_extensions pg_cast pg_class pg_collation pg_constraint
		pg_conversion pg_database pg_default_acl pg_depend pg_description pg_enum pg_event_trigger pg_extension pg_group
		pg_index pg_indexes pg_inherits pg_init_privs pg_language pg_largeobject_metadata pg_matviews pg_namespace
		pg_opclass pg_operator pg_opfamily pg_parameter_acl pg_partitioned_table pg_policies pg_policy pg_proc
		pg_publication pg_publication_namespace pg_publication_rel pg_publication_tables pg_range pg_replication_slots
		pg_rewrite pg_roles pg_rules pg_seclabel pg_seclabels pg_sequence pg_sequences pg_settings pg_shdepend
		pg_shdescription pg_shseclabel pg_stat_all_indexes pg_stat_all_tables pg_stat_archiver pg_stat_bgwriter
		pg_stat_checkpointer pg_stat_database pg_stat_database_conflicts pg_stat_io pg_stat_recovery_prefetch
		pg_stat_replication_slots pg_stat_slru pg_stat_subscription_stats pg_stat_sys_indexes pg_stat_sys_tables
		pg_stat_user_functions pg_stat_user_indexes pg_stat_user_tables pg_stat_wal pg_stat_xact_all_tables
		pg_stat_xact_sys_tables pg_stat_xact_user_functions pg_stat_xact_user_tables pg_statio_all_indexes
		pg_statio_all_sequences pg_statio_all_tables pg_statio_sys_indexes pg_statio_sys_sequences pg_statio_sys_tables
		pg_statio_user_indexes pg_statio_user_sequences pg_statio_user_tables pg_statistic_ext
		pg_stats pg_stats_ext pg_stats_ext_exprs pg_tables pg_tablespace pg_transform pg_trigger pg_ts_config
		pg_ts_config_map pg_ts_dict pg_ts_parser pg_ts_template pg_type pg_user pg_views`)
)

// standardViews are those of information_schema, less the ones that show the options of foreign servers and users.
var standardViews = engine.NewNameSet(`administrable_role_authorizations applicable_roles attributes character_sets
	check_constraint_routine_usage check_constraints collation_character_set_applicability collations column_column_usage
	column_domain_usage column_privileges column_udt_usage columns constraint_column_usage constraint_table_usage
	data_type_privileges domain_constraints domain_udt_usage domains element_types enabled_roles foreign_data_wrappers
	foreign_servers foreign_tables information_schema_catalog_name key_column_usage parameters referential_constraints
	role_column_grants role_routine_grants role_table_grants role_udt_grants role_usage_grants routine_column_usage
	routine_privileges routine_routine_usage routine_sequence_usage routine_table_usage routines schemata sequences
	sql_features sql_implementation_info sql_parts sql_sizing table_constraints table_privileges tables transforms
	triggered_update_columns triggers udt_privileges usage_privileges user_defined_types user_mappings view_column_usage
	view_routine_usage view_table_usage views`)

// activityViews come with extensions, in a user's schema, and show other connections' SQL or memory.
var activityViews = engine.NewNameSet("pg_stat_statements pg_stat_statements_info pg_stat_monitor pg_buffercache pg_buffercache_numa")

func classify(table *engine.Table) {
	catalog := table.Schema == "pg_catalog"
	standard := table.Schema == "information_schema"
	switch {
	case catalog && publicCatalogs[table.Name]:
		table.Class = engine.Public
	case catalog && systemCatalogs[table.Name], standard && standardViews[table.Name]:
		table.Class = engine.System
		table.Redaction = redactions[table.Name]
	case catalog, standard, activityViews[table.Name], keepsSecrets(table):
		table.Class = engine.Sensitive
	default:
		table.Class = engine.User
	}
}

// isSystemName is Catalog.IsSystemName. A table of a host or an extension counts whether it is there or not, since the owner may have made it.
func isSystemName(catalog *engine.Catalog, name engine.Name) bool {
	table := &engine.Table{Schema: name.Schema, Name: name.Name}
	name.Schema = cmp.Or(name.Schema, "pg_catalog")
	builtin := (name.Schema == "pg_catalog" || name.Schema == "information_schema") && catalog.Table(name) != nil
	return builtin || activityViews[name.Name] || keepsSecrets(table)
}

// Volatility alone is not safety: table_to_xml is STABLE and random is VOLATILE.
// So a built-in function that is not IMMUTABLE is Unsafe unless it is listed here.
var (
	pureBuiltins = engine.NewNameSet(`age anytextcat array_sample array_shuffle array_to_json array_to_string clock_timestamp
		concat concat_ws convert convert_from convert_to current_database current_query current_schema current_schemas
		current_user date date_add date_part date_subtract date_trunc enum_first enum_last enum_range extract format
		gen_random_uuid generate_series get_current_ts_config getdatabaseencoding getpgusername in_range inet_client_addr
		inet_client_port inet_server_addr inet_server_port length make_timestamptz money mxid_age now numeric overlaps
		pg_backend_pid pg_blocking_pids pg_safe_snapshot_blocking_pids pg_char_to_encoding pg_client_encoding pg_collation_for pg_column_compression pg_column_size
		pg_conf_load_time pg_current_snapshot pg_current_xact_id_if_assigned pg_encoding_to_char pg_get_keywords
		pg_is_in_recovery pg_jit_available pg_options_to_table pg_postmaster_start_time pg_sleep pg_sleep_for pg_sleep_until
		pg_timezone_abbrevs pg_timezone_names pg_trigger_depth phraseto_tsquery plainto_tsquery quote_literal
		quote_nullable random random_normal regconfigin regconfigout regdictionaryin regdictionaryout row_to_json session_user statement_timestamp system_user
		textanycat time timeofday timestamp timestamptz timetz timezone to_char to_date to_json to_jsonb to_number
		to_timestamp to_tsquery to_tsvector transaction_timestamp ts_debug ts_headline ts_match_tq ts_match_tt ts_parse
		ts_token_type txid_current_if_assigned txid_current_snapshot uuidv4 uuidv7 version websearch_to_tsquery xml
		xml_is_well_formed xmltext`)
	// pureFamilies are the JSON builders, and the comparisons and conversions that depend on the time zone, the encoding or a type.
	pureFamilies = lazy.Regexp(`^jsonb?_(agg|build|object_agg|populate|to_|path_)|^(date|interval|timestamp|timestamptz)_(cmp|eq|ne|[lg][et]|pl|mi)_` +
		`|^(date|time|timetz|timestamp|timestamptz|interval|cash|xml)_(in|out)$|^(text|name|bpchar|varchar)send$` +
		`|^(any(compatible)?)?(array|enum|range|multirange)_(out|send)$|^(record|cstring|xml)_(out|send)$`)

	catalogBuiltins = engine.NewNameSet(`_pg_index_position aclexplode col_description format_type obj_description oidvectortypes
		pg_available_extension_versions pg_available_extensions pg_basetype pg_column_is_updatable pg_current_wal_flush_lsn
		pg_current_wal_insert_lsn pg_current_wal_lsn pg_database_size pg_describe_object pg_filenode_relation pg_get_acl
		pg_get_catalog_foreign_keys pg_get_constraintdef pg_get_expr pg_get_function_arg_default pg_get_function_arguments
		pg_get_function_identity_arguments pg_get_function_result pg_get_function_sqlbody pg_get_functiondef pg_get_indexdef
		pg_get_object_address pg_get_partition_constraintdef pg_get_partkeydef pg_get_publication_tables
		pg_get_replica_identity_index pg_get_ruledef pg_get_serial_sequence pg_get_statisticsobjdef
		pg_get_statisticsobjdef_columns pg_get_statisticsobjdef_expressions pg_get_triggerdef pg_get_userbyid pg_get_viewdef
		pg_has_role pg_identify_object pg_identify_object_as_address pg_index_column_has_property pg_index_has_property
		pg_indexam_has_property pg_indexes_size pg_input_error_info pg_input_is_valid pg_is_other_temp_schema
		pg_is_wal_replay_paused pg_last_wal_receive_lsn pg_last_wal_replay_lsn pg_last_xact_replay_timestamp
		pg_mcv_list_items pg_my_temp_schema pg_partition_ancestors pg_partition_root pg_partition_tree pg_relation_filenode
		pg_relation_filepath pg_relation_is_publishable pg_relation_is_updatable pg_relation_size pg_sequence_last_value
		pg_sequence_parameters pg_table_size pg_tablespace_location pg_tablespace_size pg_total_relation_size pg_typeof
		row_security_active satisfies_hash_partition shobj_description
		aclitemin aclitemout pg_collation_actual_version pg_database_collation_actual_version pg_extension_update_paths
		pg_get_wal_replay_pause_state pg_get_wal_resource_managers pg_last_committed_xact pg_notification_queue_usage
		pg_settings_get_flags pg_stat_have_stats pg_tablespace_databases pg_xact_commit_timestamp pg_xact_status txid_status
		pg_control_checkpoint pg_control_init pg_control_recovery pg_control_system pg_listening_channels pg_split_walfile_name
		pg_stat_get_backend_io pg_stat_get_backend_wal pg_stat_get_replication_slot`)
	// catalogFamilies test privileges and visibility, turn names into object IDs, or give the counts behind the views of statistics.
	catalogFamilies = lazy.Regexp(`^has_\w+_privilege$|^pg_\w+_is_visible$|^(to_)?reg(class|collation|namespace|oper|operator|proc|procedure|role|type|typemod)(in|out|send)?$` +
		`|^pg_stat_get_((live|dead)_tuples|numscans|last_\w+_time|(auto)?(analyze|vacuum)_count|(ins|mod)_since_\w+)$` +
		`|^pg_stat_get_((tuples|blocks|db|xact|function|bgwriter|buf|checkpoint|checkpointer)_\w+|archiver|io|slru|wal|snapshot_timestamp|subscription_stats)$`)
)

// objectIDTypes are the types whose input and output look names up in the catalog.
var objectIDTypes = engine.NewNameSet("regclass regcollation regnamespace regoper regoperator regproc regprocedure regrole regtype")

func builtinAccess(name string, immutable bool) engine.Access {
	switch {
	case catalogBuiltins[name] || catalogFamilies().MatchString(name):
		return engine.ReadsCatalog
	case name == "nextval" || name == "currval" || name == "lastval":
		return engine.DrawsNumbers
	case immutable || pureBuiltins[name] || pureFamilies().MatchString(name):
		return engine.Pure
	default:
		return engine.Unsafe
	}
}

// The functions of well-known extensions whose volatility misleads.
var (
	pureExtensions = engine.NewNameSet(`gen_random_bytes gen_random_uuid gen_salt normal_rand pgp_pub_encrypt
		pgp_pub_encrypt_bytea pgp_sym_encrypt pgp_sym_encrypt_bytea show_limit similarity_op strict_word_similarity_commutator_op
		strict_word_similarity_op unaccent uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4
		word_similarity_commutator_op word_similarity_op
		time_bucket_gapfill locf interpolate cagg_watermark cagg_watermark_materialized`)
	unsafeExtensions = []string{"crosstab", "connectby", "xpath_table", "dblink", "http", "pg_stat_", "pg_file_", "pg_logdir_"}
)

func extensionReach(name string) (reach engine.Access, known bool) {
	for _, prefix := range unsafeExtensions {
		if strings.HasPrefix(name, prefix) {
			return engine.Unsafe, true
		}
	}
	return engine.Pure, pureExtensions[name]
}
