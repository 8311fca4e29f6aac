/* Decides which lines to probe until they determine the machine's map, and then checks the map. */
#pragma once

#include "base/reporter.h"
#include "slice/probe.h"
#include "slice/solve.h"

struct measure_options {
	const struct reporter *reporter;
	/* Gets every few hundred new samples, before they are used. An error ends the measuring. */
	struct pmuscope_error *(*keep)(void *self, const uint64_t *samples, size_t n);
	void *self;
};

struct measure_summary {
	struct solve_summary solved;
	size_t n_probes, n_doubtful;
	size_t n_checked, n_agreeing; /* fresh addresses, which played no part in the map */
};

/* SAMPLES holds those of earlier runs, if any, which need not be of these pages; it grows. */
struct pmuscope_error *slice_measure(const struct slice_hardware *hardware,
				     struct slice_samples *samples,
				     const struct measure_options *options, struct slice_map **ret,
				     struct measure_summary *summary);
