// Percentiles, variances and standard deviations, as aggregate and window functions.
// SQLite has percentiles only behind a build tag. These take the same arguments, and give the same results.

#include "native.h"

#include <math.h>
#include <string.h>

// Defined in Go. Unlike qsort, it needs no memory beyond SQLite's limit.
void sqlwardSort(double *values, size_t count);

typedef struct {
  const char *name;
  int arguments;
  sql_function *add, *remove;
  void (*give)(sqlite3_context *);
  // whole is the rank of the greatest value: 1 or 100.
  int whole;
  // discrete is set for a percentile that is always one of the values.
  int discrete;
  // of_sample is set for a spread that divides by one less than the count, and root for a standard deviation.
  int of_sample, root;
} statistic;

// A sample holds the numbers of one group or window frame. SQLite gives it zeroed.
typedef struct {
  // The count values start at values[first].
  double *values;
  size_t first, count, capacity;

  // For a percentile: its rank from 0 to 1, and whether the values have been sorted and are now kept so.
  double rank;
  int ranked, sorted;

  // For a spread: the mean and the squared deviations of the first `summed` values, each taken less the very first.
  size_t summed;
  double mean, squares;
} sample;

static sample *sample_of(sqlite3_context *context) {
  sample *s = sqlite3_aggregate_context(context, sizeof *s);
  if (s == NULL) sqlite3_result_error_nomem(context);
  return s;
}

static void fail(sqlite3_context *context, const char *format) {
  const statistic *f = sqlite3_user_data(context);
  char message[128];
  sqlite3_snprintf(sizeof message, message, format, f->name, f->whole);
  sqlite3_result_error(context, message, -1);
}

static int is_null(sqlite3_value *value) { return sqlite3_value_type(value) == SQLITE_NULL; }

// append adds a value that is not NULL at the end. It returns 0 if it has failed the statement.
static int append(sqlite3_context *context, sample *s, sqlite3_value *value) {
  double number = sqlward_number(value);
  if (!isfinite(number)) {
    fail(context, "%s() met a value that is not a finite number: leave it out with WHERE or FILTER");
    return 0;
  }
  if (s->first + s->count == s->capacity) {
    if (s->first > 0) memmove(s->values, s->values + s->first, s->count * sizeof(double));
    s->first = 0;
    size_t capacity = s->count + s->count / 2 + 16;
    double *values = sqlite3_realloc64(s->values, capacity * sizeof(double));
    if (values == NULL) {
      sqlite3_result_error_nomem(context);
      return 0;
    }
    s->values = values;
    s->capacity = capacity;
  }
  s->values[s->first + s->count] = number;
  s->count++;
  return 1;
}

// count_below searches sorted values.
static size_t count_below(const double *values, size_t count, double number) {
  size_t low = 0, high = count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (values[middle] < number) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static void percentile_add(sqlite3_context *context, int count, sqlite3_value **arguments) {
  const statistic *f = sqlite3_user_data(context);
  sample *s = sample_of(context);
  if (s == NULL) return;
  double rank = count == 1 ? 0.5 : sqlward_number(arguments[1]) / f->whole;
  if (!(rank >= 0 && rank <= 1) || (s->ranked && rank != s->rank)) {
    fail(context, "the second argument of %s() must be a number from 0 to %d, and the same for every row");
    return;
  }
  s->rank = rank;
  s->ranked = 1;
  if (is_null(arguments[0])) return;
  int appended = append(context, s, arguments[0]);
  if (!appended || !s->sorted) return;
  size_t last = s->count - 1;
  double number = s->values[last];
  size_t at = count_below(s->values, last, number);
  memmove(s->values + at + 1, s->values + at, (last - at) * sizeof(double));
  s->values[at] = number;
}

static void keep_sorted(sample *s) {
  if (!s->sorted) sqlwardSort(s->values, s->count);
  s->sorted = 1;
}

static void percentile_remove(sqlite3_context *context, int count, sqlite3_value **arguments) {
  sample *s = sample_of(context);
  if (s == NULL || s->count == 0 || is_null(arguments[0])) return;
  keep_sorted(s);
  s->count--;
  size_t at = count_below(s->values, s->count, sqlward_number(arguments[0]));
  memmove(s->values + at, s->values + at + 1, (s->count - at) * sizeof(double));
}

static void percentile_give(sqlite3_context *context) {
  const statistic *f = sqlite3_user_data(context);
  sample *s = sample_of(context);
  if (s == NULL || s->count == 0) return;
  keep_sorted(s);
  double place = s->rank * (s->count - 1);
  double below = s->values[(size_t)place], above = s->values[(size_t)ceil(place)];
  double share = place - floor(place);
  sqlite3_result_double(context, f->discrete || below == above ? below : below * (1 - share) + above * share);
}

static void spread_add(sqlite3_context *context, int count, sqlite3_value **arguments) {
  sample *s = sample_of(context);
  if (s != NULL && !is_null(arguments[0])) append(context, s, arguments[0]);
}

// A frame always loses its oldest value. The rest are summed anew, since taking out a huge one would leave its rounding error behind.
static void spread_remove(sqlite3_context *context, int count, sqlite3_value **arguments) {
  sample *s = sample_of(context);
  if (s == NULL || s->count == 0 || is_null(arguments[0])) return;
  s->first++;
  s->count--;
  s->summed = 0;
  s->mean = 0;
  s->squares = 0;
}

// spread_give brings the sums up to date by Welford's method.
static void spread_give(sqlite3_context *context) {
  const statistic *f = sqlite3_user_data(context);
  sample *s = sample_of(context);
  if (s == NULL || s->count <= f->of_sample) return;
  const double *values = s->values + s->first;
  while (s->summed < s->count) {
    double number = values[s->summed] - values[0];
    double deviation = number - s->mean;
    s->summed++;
    s->mean += deviation / s->summed;
    s->squares += deviation * (number - s->mean);
  }
  if (!isfinite(s->squares)) {
    fail(context, "%s() overflows");
    return;
  }
  double variance = s->squares / (s->count - f->of_sample);
  sqlite3_result_double(context, f->root ? sqrt(variance) : variance);
}

static void finish(sqlite3_context *context) {
  const statistic *f = sqlite3_user_data(context);
  f->give(context);
  sample *s = sqlite3_aggregate_context(context, 0);
  if (s != NULL) sqlite3_free(s->values);
}

#define PERCENTILE .add = percentile_add, .remove = percentile_remove, .give = percentile_give
#define SPREAD .arguments = 1, .add = spread_add, .remove = spread_remove, .give = spread_give

static const statistic statistics[] = {
    {"median", PERCENTILE, .arguments = 1},
    {"percentile", PERCENTILE, .arguments = 2, .whole = 100},
    {"percentile_cont", PERCENTILE, .arguments = 2, .whole = 1},
    {"percentile_disc", PERCENTILE, .arguments = 2, .whole = 1, .discrete = 1},
    {"stddev", SPREAD, .of_sample = 1, .root = 1},
    {"stddev_samp", SPREAD, .of_sample = 1, .root = 1},
    {"stddev_pop", SPREAD, .root = 1},
    {"variance", SPREAD, .of_sample = 1},
    {"var_samp", SPREAD, .of_sample = 1},
    {"var_pop", SPREAD},
};

int sqlward_add_statistics(sqlite3 *db) {
  for (size_t i = 0; i < sizeof statistics / sizeof *statistics; i++) {
    const statistic *f = &statistics[i];
    int code = sqlite3_create_window_function(
        db, f->name, f->arguments, SQLWARD_PURE, (void *)f, f->add, finish, f->give, f->remove, NULL);
    if (code != SQLITE_OK) return code;
  }
  return SQLITE_OK;
}
