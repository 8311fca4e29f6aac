/* Lower bounds on the passes of a pool, by counting what its demands compete for. */
#include "plan/fit.h"
#include "plan/pack.h"

enum {
	MASK_LIMIT = 64,
	CLIQUE_CANDIDATES = 256,
};

static size_t larger(size_t a, size_t b)
{
	return a > b ? a : b;
}

/* The passes for NEEDED, less the ALREADY that other passes can take, at ROOM a pass. */
static size_t passes_for(size_t needed, size_t already, size_t room)
{
	return needed > already && room ? (needed - already + room - 1) / room : 0;
}

static size_t counters_needed_within(const struct demand_set *set, uint64_t mask)
{
	size_t needed = 0;
	for (size_t i = 0; i < set->n; i++) {
		const struct demand *demand = set->members[i];
		if (!demand->alone && !(demand->allowed & ~mask))
			needed += demand->paired && !(demand->allowed << 1 & ~mask) ? 2 : 1;
	}
	return needed;
}

/* Passes that have fewer general counters to give than the others. */
struct narrow_passes {
	size_t alone, halved;
};

/* The demands confined to the counters of MASK must share them. */
static size_t bound_by_counters(const struct pool *pool, uint64_t mask, struct narrow_passes narrow)
{
	size_t general = count_bits(mask & GENERAL_COUNTERS), fixed = count_bits(mask) - general;
	size_t half = general < HALF_OF_THE_COUNTERS ? general : HALF_OF_THE_COUNTERS;
	size_t room = general + fixed - counters_needed_within(&pool->residents, mask);
	return narrow.alone + narrow.halved +
	       passes_for(counters_needed_within(&pool->demands, mask),
			  narrow.alone * fixed + narrow.halved * (half + fixed), room);
}

static unsigned routes_within(const struct demand *demand, const struct demand *model)
{
	unsigned n = 0;
	for (size_t i = 0; i < demand->n_routes; i++) {
		for (size_t k = 0; k < model->n_routes; k++)
			n += demand->routes[i].address == model->routes[k].address;
	}
	return n;
}

/* The values confined to the extra registers of MODEL must share them. */
static size_t bound_by_registers(const struct pool *pool, const struct demand *model)
{
	size_t n_values = 0;
	for (size_t i = 0; i < pool->demands.n; i++) {
		const struct demand *demand = pool->demands.members[i];
		n_values += demand->n_routes && !demand->alone &&
			    demand->value_rank == demand->index &&
			    routes_within(demand, model) == demand->n_routes;
	}
	return passes_for(n_values, 0, model->n_routes);
}

/* Items of which no two fit together need a pass each. */
static struct pmuscope_error *bound_by_clique(const struct pool *pool, struct arena *arena,
					      size_t *ret)
{
	size_t n = pool->n_items < CLIQUE_CANDIDATES ? pool->n_items : CLIQUE_CANDIDATES;
	struct demand_set *clique = ARENA_NEW(arena, struct demand_set, n);
	TRY_ALLOC(clique);
	*ret = 0;
	for (size_t i = 0; i < n; i++) {
		size_t k = 0;
		while (k < *ret && fit_union(pool, &clique[k], &pool->items[i]))
			k++;
		if (k == *ret)
			clique[(*ret)++] = pool->items[i];
	}
	return NULL;
}

/* False if it was there already, or there is no room. */
static bool remember(uint64_t *keys, size_t *n, uint64_t key)
{
	for (size_t i = 0; i < *n; i++) {
		if (keys[i] == key)
			return false;
	}
	if (*n == MASK_LIMIT)
		return false;
	keys[(*n)++] = key;
	return true;
}

struct pmuscope_error *pool_lower_bound(const struct pool *pool, struct arena *arena, size_t *ret)
{
	uint64_t masks[MASK_LIMIT], route_keys[MASK_LIMIT], every = 0;
	size_t n_masks = 0, n_route_keys = 0, n_alone = 0, n_halving = 0, by_registers = 0;
	remember(masks, &n_masks, pool->counters & GENERAL_COUNTERS);
	for (size_t i = 0; i < pool->demands.n; i++) {
		const struct demand *demand = pool->demands.members[i];
		every |= demand->allowed & ~METRICS_FIELDS;
		remember(masks, &n_masks, demand->allowed);
		n_alone += demand->alone && !(demand->allowed & ~GENERAL_COUNTERS);
		n_halving += demand->halves && !demand->alone;
		uint64_t route_key = (uint64_t)demand->routes[0].address << 8 | demand->n_routes;
		if (demand->n_routes && remember(route_keys, &n_route_keys, route_key))
			by_registers = larger(by_registers, bound_by_registers(pool, demand));
	}
	remember(masks, &n_masks, every);
	for (size_t i = 0, n_own = n_masks; i < n_own; i++) {
		for (size_t k = 0; k < i; k++) {
			if (masks[i] & masks[k] & GENERAL_COUNTERS)
				remember(masks, &n_masks, masks[i] | masks[k]);
		}
	}

	TRY(bound_by_clique(pool, arena, ret));
	*ret = larger(*ret, n_alone + by_registers);
	struct narrow_passes narrow = { n_alone, passes_for(n_halving, 0, HALF_OF_THE_COUNTERS) };
	for (size_t i = 0; i < n_masks; i++)
		*ret = larger(*ret, bound_by_counters(pool, masks[i], narrow));
	return NULL;
}
