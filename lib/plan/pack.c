/*
 * A first packing takes the hardest items first, and mostly meets the lower bound. If not, whole
 * passes are shuffled and their items packed again, which can never take more passes. A small
 * problem is then searched in full. Effort is counted in steps, so that no clock affects a plan.
 */
#include "plan/pack.h"

#include <string.h>

#include "plan/fit.h"

enum {
	KIND_LIMIT = 128,
	NO_KIND = KIND_LIMIT,
	FIT_STEPS = 16, /* what a matching costs, where a glance at a pass costs 1 */
	SHUFFLE_STEPS_PER_ITEM = 4000,
	SHUFFLE_STEP_LIMIT = 1000000,
	SEARCH_ITEM_LIMIT = 24,
	SEARCH_STEPS = 200000,
};

struct bin {
	struct demand_set set;
	unsigned general; /* how many general counters it needs for certain */
	uint64_t signature; /* of its members, to tell quickly that it lacks a demand */
};

struct packing {
	struct bin *bins; /* their members are allocated on first use */
	size_t n_bins;
	size_t *bin_of; /* by item */
};

struct packer {
	const struct pool *pool;
	struct arena *arena;
	size_t bin_size;
	unsigned n_general;

	struct packing current;
	size_t *best_bin_of, n_best;
	size_t *order; /* of the items */

	/* Lone demands of one kind fit the same bins, so none retries those that refused another.
	 */
	uint8_t *kind_of;
	size_t first_open[KIND_LIMIT + 1];

	uint64_t random;
	size_t steps;
};

static size_t random_below(struct packer *packer, size_t limit)
{
	packer->random = packer->random * UINT64_C(6364136223846793005) + 1442695040888963407;
	return (size_t)((packer->random >> 32) * limit >> 32);
}

static void shuffle(struct packer *packer, size_t *numbers, size_t n)
{
	for (; n > 1; n--) {
		size_t other = random_below(packer, n), last = numbers[n - 1];
		numbers[n - 1] = numbers[other];
		numbers[other] = last;
	}
}

static bool same_kind(const struct demand *a, const struct demand *b)
{
	for (size_t i = 0; i < ROUTE_LIMIT; i++) {
		if (a->routes[i].address != b->routes[i].address)
			return false;
	}
	return a->allowed == b->allowed && a->paired == b->paired && a->alone == b->alone &&
	       a->halves == b->halves && a->n_routes == b->n_routes &&
	       a->filter_mask == b->filter_mask &&
	       !((a->event.config[1] ^ b->event.config[1]) & a->filter_mask);
}

static void sort_into_kinds(struct packer *packer)
{
	const struct demand *models[KIND_LIMIT];
	size_t n_kinds = 0;
	for (size_t i = 0; i < packer->pool->n_items; i++) {
		const struct demand_set *item = &packer->pool->items[i];
		const struct demand *demand = item->members[0];
		size_t kind = NO_KIND;
		if (item->n == 1 && demand->value_is_unique && !demand->owner) {
			for (kind = 0; kind < n_kinds && !same_kind(models[kind], demand);)
				kind++;
			if (kind == n_kinds && n_kinds < KIND_LIMIT)
				models[n_kinds++] = demand;
		}
		packer->kind_of[i] = (uint8_t)kind;
	}
}

static unsigned general_need(const struct demand *demand)
{
	return demand->allowed & ~GENERAL_COUNTERS ? 0 : 1u + demand->paired;
}

static uint64_t signature_of(const struct demand *demand)
{
	return BIT(demand->index % 64);
}

static bool bin_has(const struct bin *bin, const struct demand *demand)
{
	return (bin->signature & signature_of(demand)) && demand_set_has(&bin->set, demand);
}

static void bin_add(struct bin *bin, const struct demand_set *item)
{
	for (size_t i = 0; i < item->n; i++) {
		if (!bin_has(bin, item->members[i])) {
			bin->set.members[bin->set.n++] = item->members[i];
			bin->general += general_need(item->members[i]);
			bin->signature |= signature_of(item->members[i]);
		}
	}
}

static bool open_bin(struct packer *packer)
{
	struct bin *bin = &packer->current.bins[packer->current.n_bins];
	if (!bin->set.members)
		bin->set.members = ARENA_NEW(packer->arena, struct demand *, packer->bin_size);
	if (!bin->set.members)
		return false;
	*bin = (struct bin){ .set.members = bin->set.members };
	bin_add(bin, &packer->pool->residents);
	packer->current.n_bins++;
	return true;
}

/* The general counters that ITEM would add to BIN's certain need. */
static unsigned added_need(struct packer *packer, const struct bin *bin,
			   const struct demand_set *item)
{
	unsigned added = 0;
	packer->steps++;
	for (size_t i = 0; i < item->n && bin->general + added <= packer->n_general; i++) {
		if (!bin_has(bin, item->members[i]))
			added += general_need(item->members[i]);
	}
	return added;
}

static bool bin_takes(struct packer *packer, const struct bin *bin, const struct demand_set *item,
		      unsigned added)
{
	if (bin->general + added > packer->n_general)
		return false;
	packer->steps += FIT_STEPS;
	return fit_union(packer->pool, &bin->set, item) == FITS;
}

/* The first of the bins that have most of the item already; if none takes it, the next new one. */
static size_t choose_bin(struct packer *packer, size_t index)
{
	const struct demand_set *item = &packer->pool->items[index];
	const struct packing *packing = &packer->current;
	size_t kind = packer->kind_of[index], chosen = packing->n_bins;
	unsigned least = UINT32_MAX;
	for (size_t i = kind == NO_KIND ? 0 : packer->first_open[kind]; i < packing->n_bins; i++) {
		unsigned added = added_need(packer, &packing->bins[i], item);
		if (added >= least || !bin_takes(packer, &packing->bins[i], item, added))
			continue;
		chosen = i;
		least = added;
		if (item->n == 1 || !added)
			break;
	}
	packer->first_open[kind] = chosen;
	return chosen;
}

static void keep_if_best(struct packer *packer)
{
	if (packer->current.n_bins >= packer->n_best)
		return;
	packer->n_best = packer->current.n_bins;
	memcpy(packer->best_bin_of, packer->current.bin_of,
	       packer->pool->n_items * sizeof(*packer->best_bin_of));
}

static struct pmuscope_error *pack_in_order(struct packer *packer)
{
	struct packing *packing = &packer->current;
	packing->n_bins = 0;
	memset(packer->first_open, 0, sizeof(packer->first_open));
	for (size_t i = 0; i < packer->pool->n_items; i++) {
		size_t item = packer->order[i], bin = choose_bin(packer, item);
		TRY_ALLOC(bin < packing->n_bins || open_bin(packer));
		bin_add(&packing->bins[bin], &packer->pool->items[item]);
		packing->bin_of[item] = bin;
	}
	keep_if_best(packer);
	return NULL;
}

/* Orders the items bin by bin, with the bins in a new order. STARTS has room for one a bin. */
static void reorder(struct packer *packer, size_t *bins, size_t *starts)
{
	const struct packing *packing = &packer->current;
	size_t n_items = packer->pool->n_items, n_bins = packing->n_bins;
	for (size_t i = 0; i < n_bins; i++) {
		bins[i] = n_bins - 1 - i;
		starts[i] = 0;
	}
	if (random_below(packer, 4))
		shuffle(packer, bins, n_bins);
	for (size_t i = 0; i < n_items; i++)
		starts[packing->bin_of[i]]++;
	for (size_t i = 0, end = 0; i < n_bins; i++)
		starts[bins[i]] = end += starts[bins[i]];
	for (size_t i = n_items; i-- > 0;)
		packer->order[--starts[packing->bin_of[i]]] = i;
	packer->steps += n_items;
}

static struct pmuscope_error *shuffle_and_repack(struct packer *packer, size_t lower_bound)
{
	size_t n_items = packer->pool->n_items;
	size_t *bins = ARENA_NEW(packer->arena, size_t, n_items);
	size_t *starts = ARENA_NEW(packer->arena, size_t, n_items);
	TRY_ALLOC(bins && starts);
	size_t allowance = n_items < SHUFFLE_STEP_LIMIT / SHUFFLE_STEPS_PER_ITEM
				   ? n_items * SHUFFLE_STEPS_PER_ITEM
				   : SHUFFLE_STEP_LIMIT;
	while (packer->n_best > lower_bound && packer->steps < allowance) {
		reorder(packer, bins, starts);
		TRY(pack_in_order(packer));
	}
	return NULL;
}

/* Tries every bin for the items from INDEX on, while that can still beat the best packing. */
static void search(struct packer *packer, size_t index, size_t lower_bound)
{
	struct packing *packing = &packer->current;
	if (index == packer->pool->n_items) {
		keep_if_best(packer);
		return;
	}
	const struct demand_set *item = &packer->pool->items[index];
	size_t n_bins = packing->n_bins;
	for (size_t i = 0; i <= n_bins; i++) {
		if (packer->steps >= SEARCH_STEPS || packer->n_best <= lower_bound ||
		    n_bins + (i == n_bins) >= packer->n_best)
			break;
		struct bin *bin = &packing->bins[i];
		/* A new bin needs no memory: the best packing has had more. */
		if (i == n_bins ? !open_bin(packer)
				: !bin_takes(packer, bin, item, added_need(packer, bin, item)))
			continue;
		struct bin before = *bin;
		bin_add(bin, item);
		packing->bin_of[index] = i;
		search(packer, index + 1, lower_bound);
		*bin = before;
	}
	packing->n_bins = n_bins;
}

static struct pmuscope_error *store_passes(struct packer *packer, struct pool *pool)
{
	struct packing *packing = &packer->current;
	for (packing->n_bins = 0; packing->n_bins < packer->n_best;)
		TRY_ALLOC(open_bin(packer));
	for (size_t i = 0; i < pool->n_items; i++)
		bin_add(&packing->bins[packer->best_bin_of[i]], &pool->items[i]);
	TRY_ALLOC(pool->passes = ARENA_NEW(packer->arena, struct demand_set, packer->n_best));
	for (pool->n_passes = 0; pool->n_passes < packer->n_best; pool->n_passes++)
		pool->passes[pool->n_passes] = packing->bins[pool->n_passes].set;
	return NULL;
}

struct pmuscope_error *pack_pool(struct pool *pool, struct arena *arena)
{
	TRY(pool_prepare_items(pool, arena));
	size_t n = pool->n_items;
	struct packer packer = {
		.pool = pool,
		.arena = arena,
		.bin_size = count_bits(pool->counters),
		.n_general = count_bits(pool->counters & GENERAL_COUNTERS),
		.current = { .bins = ARENA_NEW(arena, struct bin, n),
			     .bin_of = ARENA_NEW(arena, size_t, n) },
		.best_bin_of = ARENA_NEW(arena, size_t, n),
		.n_best = SIZE_MAX,
		.order = ARENA_NEW(arena, size_t, n),
		.kind_of = ARENA_NEW(arena, uint8_t, n),
	};
	TRY_ALLOC(packer.current.bins && packer.current.bin_of && packer.best_bin_of &&
		  packer.order && packer.kind_of);
	sort_into_kinds(&packer);
	for (size_t i = 0; i < n; i++)
		packer.order[i] = i;
	TRY(pack_in_order(&packer));

	pool->lower_bound = packer.n_best;
	if (packer.n_best > 1)
		TRY(pool_lower_bound(pool, packer.n_best, arena, &pool->lower_bound));
	if (packer.n_best > pool->lower_bound)
		TRY(shuffle_and_repack(&packer, pool->lower_bound));
	if (packer.n_best > pool->lower_bound && n <= SEARCH_ITEM_LIMIT) {
		packer.steps = packer.current.n_bins = 0;
		search(&packer, 0, pool->lower_bound);
		if (packer.steps < SEARCH_STEPS)
			pool->lower_bound = packer.n_best;
	}
	return store_passes(&packer, pool);
}
