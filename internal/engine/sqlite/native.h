// The part of SQLite's C interface that this package uses. The library itself
// is compiled by github.com/mattn/go-sqlite3, whose header cannot be included from here.

#pragma once

#include <stdint.h>

typedef struct sqlite3 sqlite3;
typedef struct sqlite3_stmt sqlite3_stmt;
typedef struct sqlite3_context sqlite3_context;
typedef struct sqlite3_value sqlite3_value;

enum {
  SQLITE_OK = 0, SQLITE_PERM = 3, SQLITE_BUSY = 5, SQLITE_LOCKED = 6, SQLITE_NOMEM = 7, SQLITE_READONLY = 8,
  SQLITE_IOERR = 10, SQLITE_CORRUPT = 11, SQLITE_CANTOPEN = 14, SQLITE_TOOBIG = 18, SQLITE_CONSTRAINT = 19,
  SQLITE_FULL = 13, SQLITE_AUTH = 23,
  SQLITE_NOTADB = 26, SQLITE_ROW = 100, SQLITE_DONE = 101,
};
enum { SQLITE_INTEGER = 1, SQLITE_FLOAT = 2, SQLITE_TEXT = 3, SQLITE_BLOB = 4, SQLITE_NULL = 5 };
enum { SQLITE_OPEN_READONLY = 0x1, SQLITE_OPEN_READWRITE = 0x2, SQLITE_OPEN_CREATE = 0x4, SQLITE_OPEN_NOMUTEX = 0x8000 };
enum { SQLITE_UTF8 = 1, SQLITE_DBSTATUS_DEFERRED_FKS = 10 };

int sqlite3_open_v2(const char *path, sqlite3 **db, int flags, const char *vfs);
int sqlite3_close_v2(sqlite3 *db);
int sqlite3_exec(sqlite3 *db, const char *sql, int (*row)(void *, int, char **, char **), void *arg, char **error);
void sqlite3_interrupt(sqlite3 *db);
int sqlite3_is_interrupted(sqlite3 *db);
long long sqlite3_changes64(sqlite3 *db);
int sqlite3_db_status(sqlite3 *db, int what, int *current, int *highest, int reset);
const char *sqlite3_errmsg(sqlite3 *db);
int sqlite3_error_offset(sqlite3 *db);

int sqlite3_prepare_v2(sqlite3 *db, const char *sql, int length, sqlite3_stmt **stmt, const char **tail);
int sqlite3_stmt_readonly(sqlite3_stmt *stmt);
int sqlite3_stmt_isexplain(sqlite3_stmt *stmt);
int sqlite3_bind_int64(sqlite3_stmt *stmt, int index, long long value);
int sqlite3_bind_double(sqlite3_stmt *stmt, int index, double value);
int sqlite3_column_count(sqlite3_stmt *stmt);
const char *sqlite3_column_name(sqlite3_stmt *stmt, int index);
const char *sqlite3_column_decltype(sqlite3_stmt *stmt, int index);
int sqlite3_reset(sqlite3_stmt *stmt);
int sqlite3_finalize(sqlite3_stmt *stmt);

int sqlite3_value_type(sqlite3_value *value);
long long sqlite3_value_int64(sqlite3_value *value);
double sqlite3_value_double(sqlite3_value *value);
const unsigned char *sqlite3_value_text(sqlite3_value *value);
int sqlite3_value_bytes(sqlite3_value *value);

void *sqlite3_realloc64(void *memory, unsigned long long bytes);
void sqlite3_free(void *memory);
char *sqlite3_snprintf(int size, char *text, const char *format, ...);

typedef void sql_function(sqlite3_context *, int, sqlite3_value **);

enum { SQLITE_DETERMINISTIC = 0x800, SQLITE_INNOCUOUS = 0x200000 };
enum { SQLWARD_PURE = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS };

int sqlite3_create_function(sqlite3 *db, const char *name, int arguments, int flags, void *data, sql_function *call,
    sql_function *step, void (*final)(sqlite3_context *));
int sqlite3_create_window_function(sqlite3 *db, const char *name, int arguments, int flags, void *data, sql_function *step,
    void (*final)(sqlite3_context *), void (*value)(sqlite3_context *), sql_function *inverse, void (*release)(void *));
sqlite3 *sqlite3_context_db_handle(sqlite3_context *context);
void *sqlite3_user_data(sqlite3_context *context);
void *sqlite3_aggregate_context(sqlite3_context *context, int bytes);
void *sqlite3_get_auxdata(sqlite3_context *context, int argument);
void sqlite3_set_auxdata(sqlite3_context *context, int argument, void *data, void (*release)(void *));
void sqlite3_result_double(sqlite3_context *context, double value);
void sqlite3_result_int64(sqlite3_context *context, long long value);
void sqlite3_result_error(sqlite3_context *context, const char *message, int length);
void sqlite3_result_error_nomem(sqlite3_context *context);

// Defined in Go.
void sqlwardRegexp(sqlite3_context *context, int count, sqlite3_value **arguments);
void sqlwardReleasePattern(void *kept);

// A cell is one value of the current row. Its bytes are SQLite's, and last until the next step.
typedef struct {
  int type, length;
  int64_t integer;
  double real;
  const void *bytes;
} sqlward_cell;

// sqlward_step steps a statement and reads the whole row, in one crossing from Go.
int sqlward_step(sqlite3_stmt *stmt, sqlward_cell *cells, int count);
int sqlward_bind_bytes(sqlite3_stmt *stmt, int index, const char *bytes, int length, int is_text);
// sqlward_wait_for_locks makes a locked file be tried for some seconds, or until an interrupt.
void sqlward_wait_for_locks(sqlite3 *db);
// sqlward_confine leaves a connection able to reach its own file and no other, and all of them a gigabyte of memory.
void sqlward_confine(sqlite3 *db, int max_value_bytes);
// sqlward_tune gives heavy queries a larger cache, and sorts more threads. A file that is locked just now goes without the first.
void sqlward_tune(sqlite3 *db);
// sqlward_authorize_reads has SQLite refuse to compile anything but a read.
void sqlward_authorize_reads(sqlite3 *db);
// sqlward_scan_indexes says whether a whole table may be read through an index that covers the query, and so in its order.
void sqlward_scan_indexes(sqlite3 *db, int allowed);
// sqlward_add_math supplies the math functions if the library was built without them.
int sqlward_add_math(sqlite3 *db);
int sqlward_add_statistics(sqlite3 *db);
// sqlward_add_functions supplies those two sets, and REGEXP.
int sqlward_add_functions(sqlite3 *db);
// sqlward_number reads a number, or text that spells one. It gives NaN for any other value.
double sqlward_number(sqlite3_value *value);
// sqlward_withhold_regexp says whether REGEXP must fail on this connection.
int sqlward_withhold_regexp(sqlite3 *db, int withheld);
int sqlward_regexp_withheld(sqlite3 *db);
// sqlward_skip_unreadable_schema has SQLite leave out each definition that it rejects, as it does that of a vector index of libSQL's.
void sqlward_skip_unreadable_schema(sqlite3 *db);

typedef struct {
  sqlite3 *db;
  int compared;
} sqlward_stand_in;

// sqlward_add_stand_in adds a collation that notes any comparison, and interrupts the statement. It gives NULL if it cannot.
sqlward_stand_in *sqlward_add_stand_in(sqlite3 *db, const char *name);
int sqlward_was_compared(sqlward_stand_in *stand_in);
