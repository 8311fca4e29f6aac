/* From samples, some of them wrong, to a map that answers only what they determine. */
#pragma once

#include "slice/samples.h"

struct solve_summary {
	size_t n_samples;
	size_t n_wrong; /* the map gives another slice */
	size_t n_unplaced; /* the map leaves their address undetermined */
	size_t n_unconfirmed; /* entries of the sequence that rest on one sample */
};

/* Sorts SAMPLES. It is an error if they fit no function of the family, or determine nothing. */
struct pmuscope_error *slice_solve(struct slice_samples *samples, struct slice_map **ret,
				   struct solve_summary *summary);
