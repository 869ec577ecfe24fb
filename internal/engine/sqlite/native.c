#include "native.h"

#include <math.h>
#include <stdlib.h>

sqlite3_value *sqlite3_column_value(sqlite3_stmt *stmt, int index);
const void *sqlite3_value_blob(sqlite3_value *value);
int sqlite3_value_numeric_type(sqlite3_value *value);
int sqlite3_step(sqlite3_stmt *stmt);
int sqlite3_bind_text(sqlite3_stmt *stmt, int index, const char *text, int length, void (*release)(void *));
int sqlite3_bind_blob(sqlite3_stmt *stmt, int index, const void *bytes, int length, void (*release)(void *));
int sqlite3_busy_handler(sqlite3 *db, int (*handler)(void *, int), void *arg);
int sqlite3_sleep(int milliseconds);
int sqlite3_limit(sqlite3 *db, int id, int value);
int sqlite3_db_config(sqlite3 *db, int option, ...);
int sqlite3_set_authorizer(
    sqlite3 *db, int (*authorize)(void *, int, const char *, const char *, const char *, const char *), void *arg);

// Defined in Go.
int sqlwardPragmaReads(char *name, int has_argument);

int sqlward_step(sqlite3_stmt *stmt, sqlward_cell *cells, int count) {
  int code = sqlite3_step(stmt);
  if (code != SQLITE_ROW) return code;
  for (int i = 0; i < count; i++) {
    // The value is "unprotected", which is safe while one thread at a time uses the connection.
    sqlite3_value *value = sqlite3_column_value(stmt, i);
    sqlward_cell *cell = &cells[i];
    switch (cell->type = sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
      cell->integer = sqlite3_value_int64(value);
      break;
    case SQLITE_FLOAT:
      cell->real = sqlite3_value_double(value);
      break;
    case SQLITE_TEXT:
    case SQLITE_BLOB:
      cell->bytes = cell->type == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
      cell->length = sqlite3_value_bytes(value);
      if (cell->bytes == NULL && (cell->length > 0 || cell->type == SQLITE_TEXT)) return SQLITE_NOMEM;
    }
  }
  return code;
}

int sqlward_bind_bytes(sqlite3_stmt *stmt, int index, const char *bytes, int length, int is_text) {
  void (*transient)(void *) = (void (*)(void *))-1;
  // A null pointer would bind NULL.
  if (length == 0) bytes = "";
  if (is_text) return sqlite3_bind_text(stmt, index, bytes, length, transient);
  return sqlite3_bind_blob(stmt, index, bytes, length, transient);
}

enum { LOCK_WAIT_MS = 5000, LOCK_POLL_MS = 2 };

static int wait_for_lock(void *db, int attempts) {
  if (sqlite3_is_interrupted(db) || attempts >= LOCK_WAIT_MS / LOCK_POLL_MS) return 0;
  sqlite3_sleep(LOCK_POLL_MS);
  return 1;
}

void sqlward_wait_for_locks(sqlite3 *db) { sqlite3_busy_handler(db, wait_for_lock, db); }

enum {
  SQLITE_DENY = 1,
  SQLITE_DELETE = 9, SQLITE_INSERT = 18, SQLITE_PRAGMA = 19, SQLITE_READ = 20, SQLITE_SELECT = 21, SQLITE_UPDATE = 23,
  SQLITE_FUNCTION = 31, SQLITE_RECURSIVE = 33,
};

static int authorize(void *unused, int action, const char *first, const char *second, const char *schema, const char *view) {
  switch (action) {
  case SQLITE_SELECT:
  case SQLITE_READ:
  case SQLITE_FUNCTION:
  case SQLITE_RECURSIVE:
    return SQLITE_OK;
  case SQLITE_INSERT:
  case SQLITE_UPDATE:
  case SQLITE_DELETE:
    // R*Tree compiles its writes as soon as it is read. The read-only handle is what stops one from running.
    return SQLITE_OK;
  case SQLITE_PRAGMA:
    return sqlwardPragmaReads((char *)first, second != NULL) ? SQLITE_OK : SQLITE_DENY;
  default:
    return SQLITE_DENY;
  }
}

enum { SQLITE_LIMIT_LENGTH = 0, SQLITE_LIMIT_ATTACHED = 7, SQLITE_DBCONFIG_DEFENSIVE = 1010 };

long long sqlite3_hard_heap_limit64(long long bytes);

enum { HEAP_BYTES = 1 << 30 };

static void give_null(sqlite3_context *context, int count, sqlite3_value **arguments) {}

// libSQL leaves a vector index empty, and SQLite would count or scan it in its table's place. It rejects an index on a
// function that is not declared deterministic, so declaring this one keeps such an index from ever being used.
static void reject_vector_indexes(sqlite3 *db) {
  sqlite3_create_function(db, "libsql_vector_idx", -1, SQLITE_UTF8, NULL, give_null, NULL, NULL);
}

enum { SQLITE_DBCONFIG_WRITABLE_SCHEMA = 1011 };

// In defensive mode the schema stays read-only all the same.
void sqlward_skip_unreadable_schema(sqlite3 *db) { sqlite3_db_config(db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL); }

void sqlward_confine(sqlite3 *db, int max_value_bytes) {
  reject_vector_indexes(db);
  sqlite3_hard_heap_limit64(HEAP_BYTES);
  sqlite3_limit(db, SQLITE_LIMIT_LENGTH, max_value_bytes);
  sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
}

void sqlward_authorize_reads(sqlite3 *db) { sqlite3_set_authorizer(db, authorize, NULL); }

int sqlite3_test_control(int operation, ...);

enum { SQLITE_TESTCTRL_OPTIMIZATIONS = 15, SQLITE_CoverIdxScan = 0x20 };

// The documented switch for this is for the whole process. The contract's cases pin the two constants.
void sqlward_scan_indexes(sqlite3 *db, int allowed) {
  sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, db, allowed ? 0 : SQLITE_CoverIdxScan);
}

enum { SQLITE_LIMIT_WORKER_THREADS = 11 };

void sqlward_tune(sqlite3 *db) {
  sqlite3_limit(db, SQLITE_LIMIT_WORKER_THREADS, 2);
  sqlite3_exec(db, "PRAGMA cache_size = -16384", 0, 0, 0);
}

double sqlward_number(sqlite3_value *value) {
  int type = sqlite3_value_numeric_type(value);
  return type == SQLITE_INTEGER || type == SQLITE_FLOAT ? sqlite3_value_double(value) : NAN;
}

int sqlward_add_functions(sqlite3 *db) {
  int code = sqlward_add_math(db);
  if (code != SQLITE_OK) return code;
  code = sqlward_add_statistics(db);
  if (code != SQLITE_OK) return code;
  return sqlite3_create_function(db, "regexp", 2, SQLWARD_PURE, NULL, sqlwardRegexp, NULL, NULL);
}

void *sqlite3_get_clientdata(sqlite3 *db, const char *name);
int sqlite3_set_clientdata(sqlite3 *db, const char *name, void *data, void (*release)(void *));

static const char REGEXP_WITHHELD[] = "regexp withheld";

int sqlward_withhold_regexp(sqlite3 *db, int withheld) {
  return sqlite3_set_clientdata(db, REGEXP_WITHHELD, withheld ? db : NULL, NULL);
}

int sqlward_regexp_withheld(sqlite3 *db) { return sqlite3_get_clientdata(db, REGEXP_WITHHELD) != NULL; }

int sqlite3_create_collation_v2(sqlite3 *db, const char *name, int encoding, void *data,
    int (*compare)(void *, int, const void *, int, const void *), void (*release)(void *));

// A sort may call this from threads of its own.
static int refuse_to_compare(void *data, int left_length, const void *left, int right_length, const void *right) {
  sqlward_stand_in *stand_in = data;
  __atomic_store_n(&stand_in->compared, 1, __ATOMIC_SEQ_CST);
  sqlite3_interrupt(stand_in->db);
  return 0;
}

int sqlward_was_compared(sqlward_stand_in *stand_in) { return __atomic_load_n(&stand_in->compared, __ATOMIC_SEQ_CST); }

sqlward_stand_in *sqlward_add_stand_in(sqlite3 *db, const char *name) {
  sqlward_stand_in *stand_in = calloc(1, sizeof *stand_in);
  if (stand_in == NULL) return NULL;
  stand_in->db = db;
  int code = sqlite3_create_collation_v2(db, name, SQLITE_UTF8, stand_in, refuse_to_compare, free);
  if (code == SQLITE_OK) return stand_in;
  free(stand_in);
  return NULL;
}
