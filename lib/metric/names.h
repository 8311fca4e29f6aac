/* What a metric's formulas refer to, found with no machine at hand: for checking files. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "definition/definition.h"

enum metric_name_kind {
	/*
	 * With escapes and aliases resolved, as -e would take it: "cpu/X.Y,cmask=1/", "X.Y:c1". In
	 * perf's dialect it may also be another metric.
	 */
	METRIC_NAME_EVENT,
	METRIC_NAME_OPTIONAL_EVENT, /* the formula tests for it with has_event() */
	METRIC_NAME_BUILT_IN, /* a known constant, the duration, TSC, PERF_METRICS.* and the like */
	METRIC_NAME_METRIC, /* in a threshold of perfmon's dialect: a metric's legacy name */
	METRIC_NAME_UNDEFINED, /* an unknown constant, or an alias that is not declared */
};

struct metric_name {
	const char *name;
	enum metric_name_kind kind;
	bool in_threshold;
};

/*
 * Parses the formula and the threshold, and lists each name that they use once, in ARENA. A formula
 * that does not parse is PMUSCOPE_ERROR_INVALID, with the cause and its column.
 */
struct pmuscope_error *metric_definition_names(const struct metric_definition *definition,
					       struct arena *arena, struct metric_name **ret,
					       size_t *n_ret);
