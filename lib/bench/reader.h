/* The two ways to fill in the samples of a pass's counters. */
#pragma once

#include "bench/series.h"

struct counter {
	size_t slot;
	const struct event *event;
	struct perf_event_mmap_page *page; /* NULL: only the kernel can read it */
	double *samples[SERIES_COUNT];
	bool sampled;
	struct bench_value *value;
};

/* The counters are running. */
struct pass {
	struct sandbox *sandbox;
	struct machine *machine;
	const struct plan *plan;
	struct counting *counting;
	struct counter *counters;
	size_t n_counters;
	struct arena arena;
};

/* With rdpmc or mrs, next to the copies. Leaves out the counters for which that does not work. */
struct pmuscope_error *read_in_code(struct pass *pass);

/* The rest, with a system call on either side of each execution. */
struct pmuscope_error *read_through_kernel(struct pass *pass);
