/* Finds the slice of one line: flushes it many times, and sees which box counts. */
#pragma once

#include "slice/map.h"

/* What probing needs of a machine. */
struct slice_hardware {
	void *self;
	const uint64_t *pages; /* the physical address of each page of 2 MiB */
	size_t n_pages;
	size_t n_boxes; /* at most SLICE_LIMIT */

	struct pmuscope_error *(*flush)(void *self, size_t page, unsigned line, unsigned times);
	struct pmuscope_error *(*read_boxes)(void *self, uint64_t *counts);
};

/* Start one as `{ .hardware = &hardware }`. */
struct prober {
	const struct slice_hardware *hardware;
	size_t n_probes; /* every attempt, repeats included */
	size_t n_doubtful;

	bool calibrated;
	double background[SLICE_LIMIT]; /* what each box counts during one flush of another's line
					 */
};

/* Repeats a doubtful probe, with more flushes. It is an error if the doubt remains. */
struct pmuscope_error *probe_line(struct prober *prober, size_t page, unsigned line, unsigned *ret);
