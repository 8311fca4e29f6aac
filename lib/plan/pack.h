/* Packs a pool's items into passes. */
#pragma once

#include "plan/demand.h"

/* Sets the pool's passes and lower bound. Each item must fit beside the residents. */
struct pmuscope_error *pack_pool(struct pool *pool, struct arena *arena);

/* No packing of the items, which come hardest first, has fewer passes. Stops at ENOUGH. */
struct pmuscope_error *pool_lower_bound(const struct pool *pool, size_t enough, struct arena *arena,
					size_t *ret);

/* Drops the items that others contain, and sorts the rest hardest first. */
struct pmuscope_error *pool_prepare_items(struct pool *pool, struct arena *arena);
