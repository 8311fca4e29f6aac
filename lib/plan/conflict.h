/* Says why events cannot be counted at once. */
#pragma once

#include "plan/demand.h"

/*
 * SET does not fit beside the pool's residents. Names the fewest of its members that conflict, and
 * what over: "these 5 events all need counters 0-3: A, B, C, D, E".
 */
void conflict_describe(const struct pool *pool, const struct demand_set *set, struct text *out);

/* Why DEMAND does not fit even by itself: "it needs counter 2, which is in use". */
void conflict_describe_single(struct demand *demand, struct text *out);
