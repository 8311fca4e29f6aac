/* Lower bounds on the passes of a pool, by counting what its demands compete for. */
#include "plan/fit.h"
#include "plan/pack.h"

enum {
	MASK_LIMIT = 64,
	CLIQUE_CANDIDATES = 128,
};

/* Some counters, and the demands that are confined to them. */
struct scarcity {
	uint64_t mask;
	size_t needed;
	size_t room; /* in one pass, beside the residents */
};

struct census {
	const struct pool *pool;
	struct scarcity scarcities[MASK_LIMIT];
	size_t n_scarcities;
	/* Passes that have fewer general counters to give than the others. */
	size_t n_alone, n_halved;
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

static size_t needed_within(const struct demand_set *set, uint64_t mask)
{
	size_t needed = 0;
	for (size_t i = 0; i < set->n; i++) {
		const struct demand *demand = set->members[i];
		if (!demand->alone && !(demand->allowed & ~mask))
			needed += demand->paired && !(demand->allowed << 1 & ~mask) ? 2 : 1;
	}
	return needed;
}

static void add_scarcity(struct census *census, uint64_t mask)
{
	for (size_t i = 0; i < census->n_scarcities; i++) {
		if (census->scarcities[i].mask == mask)
			return;
	}
	if (census->n_scarcities < MASK_LIMIT)
		census->scarcities[census->n_scarcities++] =
			(struct scarcity){ mask, needed_within(&census->pool->demands, mask),
					   count_bits(mask) -
						   needed_within(&census->pool->residents, mask) };
}

static void take_census(struct census *census)
{
	const struct pool *pool = census->pool;
	uint64_t every = 0;
	size_t n_halving = 0;
	add_scarcity(census, pool->counters & GENERAL_COUNTERS);
	for (size_t i = 0; i < pool->demands.n; i++) {
		const struct demand *demand = pool->demands.members[i];
		every |= demand->allowed & ~METRICS_FIELDS;
		add_scarcity(census, demand->allowed);
		census->n_alone += demand->alone && !(demand->allowed & ~GENERAL_COUNTERS);
		n_halving += demand->halves && !demand->alone;
	}
	census->n_halved = passes_for(n_halving, 0, HALF_OF_THE_COUNTERS);
	add_scarcity(census, every);
	for (size_t i = 0, n_own = census->n_scarcities; i < n_own; i++) {
		for (size_t k = 0; k < i; k++) {
			uint64_t a = census->scarcities[i].mask, b = census->scarcities[k].mask;
			if (a & b & GENERAL_COUNTERS)
				add_scarcity(census, a | b);
		}
	}
}

/* REPEATS has a demand once for each further pass that is known to need it. */
static size_t bound_by_counters(const struct census *census, const struct demand_set *repeats)
{
	size_t bound = 0;
	for (size_t i = 0; i < census->n_scarcities; i++) {
		const struct scarcity *scarcity = &census->scarcities[i];
		size_t general = count_bits(scarcity->mask & GENERAL_COUNTERS);
		size_t fixed = count_bits(scarcity->mask) - general;
		size_t half = general < HALF_OF_THE_COUNTERS ? general : HALF_OF_THE_COUNTERS;
		size_t in_narrow_passes =
			census->n_alone * fixed + census->n_halved * (half + fixed);
		size_t needed = scarcity->needed + needed_within(repeats, scarcity->mask);
		bound = larger(bound, passes_for(needed, in_narrow_passes, scarcity->room));
	}
	return census->n_alone + census->n_halved + bound;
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
static size_t passes_for_values(const struct pool *pool, const struct demand *model)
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

static size_t bound_by_registers(const struct pool *pool)
{
	const struct demand *models[MASK_LIMIT];
	size_t n_models = 0, bound = 0;
	for (size_t i = 0; i < pool->demands.n && n_models < MASK_LIMIT; i++) {
		const struct demand *demand = pool->demands.members[i];
		bool known = !demand->n_routes;
		for (size_t k = 0; k < n_models; k++)
			known |= demand->n_routes == models[k]->n_routes &&
				 routes_within(demand, models[k]) == demand->n_routes;
		if (!known) {
			models[n_models++] = demand;
			bound = larger(bound, passes_for_values(pool, demand));
		}
	}
	return bound;
}

/* Items of which no two fit together need a pass each, and what they share is counted in each. */
struct clique_search {
	size_t n; /* of the hardest items */
	bool (*clash)[CLIQUE_CANDIDATES];
	size_t *seen_from; /* by demand: 1 + the start of the last clique that had it */
	struct demand_set repeats;
};

static size_t bound_by_clique(const struct census *census, struct clique_search *search,
			      size_t start)
{
	size_t clique[CLIQUE_CANDIDATES], size = 0;
	search->repeats.n = 0;
	for (size_t step = 0; step <= search->n; step++) {
		size_t item = step ? step - 1 : start, k = 0;
		while (k < size && search->clash[item][clique[k]])
			k++;
		if (k < size)
			continue;
		clique[size++] = item;
		const struct demand_set *set = &census->pool->items[item];
		for (size_t i = 0; i < set->n; i++) {
			if (search->seen_from[set->members[i]->place] == start + 1)
				search->repeats.members[search->repeats.n++] = set->members[i];
			search->seen_from[set->members[i]->place] = start + 1;
		}
	}
	return larger(size, bound_by_counters(census, &search->repeats));
}

struct pmuscope_error *pool_lower_bound(const struct pool *pool, size_t enough, struct arena *arena,
					size_t *ret)
{
	struct census census = { .pool = pool };
	take_census(&census);
	*ret = larger(bound_by_counters(&census, &(struct demand_set){ 0 }),
		      census.n_alone + bound_by_registers(pool));
	if (*ret >= enough)
		return NULL;

	size_t n = pool->n_items < CLIQUE_CANDIDATES ? pool->n_items : CLIQUE_CANDIDATES;
	struct clique_search search = {
		.n = n,
		.clash = arena_array(arena, n, sizeof(*search.clash)),
		.seen_from = ARENA_NEW(arena, size_t, pool->demands.n),
		.repeats.members = ARENA_NEW(arena, struct demand *, n * COUNTER_LIMIT),
	};
	TRY_ALLOC(search.clash && search.seen_from && search.repeats.members);
	for (size_t i = 0; i < n; i++) {
		for (size_t k = 0; k < i; k++)
			search.clash[i][k] = search.clash[k][i] =
				fit_union(pool, &pool->items[i], &pool->items[k]) != FITS;
	}
	for (size_t start = 0; start < n && *ret < enough; start++)
		*ret = larger(*ret, bound_by_clique(&census, &search, start));
	return NULL;
}
