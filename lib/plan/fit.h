/* Whether some demands can be met at once, and with which counters and registers. */
#pragma once

#include "plan/demand.h"

enum misfit {
	FITS,
	MISFIT_COUNTERS,
	MISFIT_ALONE,
	MISFIT_HALVED,
	MISFIT_REGISTERS,
	MISFIT_FILTER,
	MISFIT_EXCLUSIVE,
};

/* Indexed as the set is. */
struct assignment {
	uint8_t counter[COUNTER_LIMIT]; /* a bit of the counter mask */
	uint8_t route[COUNTER_LIMIT];
};

/* SET has the pool's residents, and no demand twice. RET may be NULL. */
enum misfit fit_demands(const struct pool *pool, const struct demand_set *set,
			struct assignment *ret);

/* The same for the members of both sets together. */
enum misfit fit_union(const struct pool *pool, const struct demand_set *a,
		      const struct demand_set *b);
