/* Finds a page's permutation of a known sequence with few probes, each chosen to learn the most. */
#pragma once

#include "slice/votes.h"

enum {
	/* With 1% of probes misleading, a lead of four is wrong once in 10^8 decisions. */
	SURE_LEAD = 4
};

struct alignment_probe {
	void *self;
	/* LINE is within the page's first block. */
	struct pmuscope_error *(*probe)(void *self, unsigned line, unsigned *ret);
};

/* *FOUND is false if the page is no permutation of VOTES' sequence, which has the full length. */
struct pmuscope_error *align_page(const struct votes *votes, struct alignment_probe probe,
				  uint64_t *seed, unsigned *ret, bool *found);
