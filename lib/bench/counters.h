/* Measuring the events of a plan, one pass after the other. */
#pragma once

#include "bench/series.h"

/* VALUES has one for each slot of the plan. An event that cannot be counted is no error. */
struct pmuscope_error *count_passes(struct sandbox *sandbox, const struct bench_request *request,
				    struct bench_value *values);
