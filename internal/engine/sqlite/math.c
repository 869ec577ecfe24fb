// SQLite's math functions, for a build without the sqlite_math_functions tag.

#include "native.h"

#include <math.h>
#include <stddef.h>

int sqlite3_compileoption_used(const char *option);

typedef struct {
  const char *name;
  double (*unary)(double);
  double (*binary)(double, double);
  // keeps_integers is set where an integer argument is its own result.
  int keeps_integers;
} math_function;

// SQLite turns NaN into NULL, which is the answer to any argument outside a function's domain.
static void call(sqlite3_context *context, int count, sqlite3_value **arguments) {
  const math_function *f = sqlite3_user_data(context);
  double x = count > 0 ? sqlward_number(arguments[0]) : 0, y = count > 1 ? sqlward_number(arguments[1]) : 0;
  if (isnan(x) || isnan(y)) return;
  if (f->keeps_integers && sqlite3_value_type(arguments[0]) == SQLITE_INTEGER) {
    sqlite3_result_int64(context, sqlite3_value_int64(arguments[0]));
  } else {
    sqlite3_result_double(context, f->unary ? f->unary(x) : f->binary ? f->binary(x, y) : M_PI);
  }
}

static double degrees(double x) { return x * (180 / M_PI); }
static double radians(double x) { return x * (M_PI / 180); }
static double log_e(double x) { return x > 0 ? log(x) : NAN; }
static double log_2(double x) { return x > 0 ? log2(x) : NAN; }
static double log_10(double x) { return x > 0 ? log10(x) : NAN; }
static double log_base(double base, double x) { return base > 1 ? log_e(x) / log(base) : NAN; }

static const math_function functions[] = {
    {"acos", acos}, {"acosh", acosh}, {"asin", asin}, {"asinh", asinh}, {"atan", atan}, {"atanh", atanh},
    {"cos", cos}, {"cosh", cosh}, {"sin", sin}, {"sinh", sinh}, {"tan", tan}, {"tanh", tanh},
    {"degrees", degrees}, {"radians", radians}, {"exp", exp}, {"sqrt", sqrt},
    {"ln", log_e}, {"log", log_10}, {"log10", log_10}, {"log2", log_2},
    {"ceil", ceil, NULL, 1}, {"ceiling", ceil, NULL, 1}, {"floor", floor, NULL, 1}, {"trunc", trunc, NULL, 1},
    {"atan2", NULL, atan2}, {"log", NULL, log_base}, {"mod", NULL, fmod}, {"pow", NULL, pow}, {"power", NULL, pow},
    {"pi"},
};

int sqlward_add_math(sqlite3 *db) {
  if (sqlite3_compileoption_used("ENABLE_MATH_FUNCTIONS")) return SQLITE_OK;
  for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
    const math_function *f = &functions[i];
    int arguments = f->unary ? 1 : f->binary ? 2 : 0;
    int code = sqlite3_create_function(db, f->name, arguments, SQLWARD_PURE, (void *)f, call, NULL, NULL);
    if (code != SQLITE_OK) return code;
  }
  return SQLITE_OK;
}
