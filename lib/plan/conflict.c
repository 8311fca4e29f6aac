#include "plan/conflict.h"

#include <string.h>

#include "plan/fit.h"

/* One more than can ever fit. */
struct suspects {
	struct demand *members[COUNTER_LIMIT + 1];
	size_t n;
};

static enum misfit misfit_of(const struct pool *pool, struct suspects *suspects)
{
	struct demand_set set = { suspects->members, suspects->n };
	return fit_union(pool, &pool->residents, &set);
}

static void drop_bystanders(const struct pool *pool, struct suspects *suspects)
{
	for (size_t i = suspects->n; i-- > 0;) {
		struct suspects others = *suspects;
		others.n--;
		memmove(&others.members[i], &others.members[i + 1],
			(others.n - i) * sizeof(*others.members));
		if (misfit_of(pool, &others))
			*suspects = others;
	}
}

enum rivalry {
	RIVAL_FOR_COUNTERS,
	RIVAL_FOR_REGISTERS,
	RIVAL_FOR_ANYTHING,
};

static bool is_rival(const struct demand *demand, const struct demand *other, enum rivalry rivalry)
{
	if (rivalry == RIVAL_FOR_COUNTERS)
		return !(other->allowed & ~demand->allowed);
	if (rivalry == RIVAL_FOR_REGISTERS)
		return (demand->n_routes && other->n_routes) ||
		       (demand->filter_mask & other->filter_mask);
	return true;
}

/* Adds FIRST's rivals to it until they no longer fit. False if they all do. */
static bool find_conflict(const struct pool *pool, const struct demand_set *set,
			  struct demand *first, enum rivalry rivalry, struct suspects *ret)
{
	*ret = (struct suspects){ { first }, 1 };
	for (size_t next = 0; !misfit_of(pool, ret);) {
		while (next < set->n && (set->members[next] == first ||
					 !is_rival(first, set->members[next], rivalry)))
			next++;
		if (next == set->n)
			return false;
		ret->members[ret->n++] = set->members[next++];
	}
	drop_bystanders(pool, ret);
	return true;
}

static bool asks_the_same(const struct demand *a, const struct demand *b)
{
	return a->allowed == b->allowed && a->alone == b->alone && a->halves == b->halves &&
	       a->n_routes == b->n_routes && a->filter_mask == b->filter_mask &&
	       a->routes[0].address == b->routes[0].address;
}

struct conflict_search {
	const struct pool *pool;
	const struct demand_set *set;
	struct suspects chosen, *smallest;
	size_t tries_left;
};

/* Tries every way to extend the chosen members, from NEXT on, to a smaller conflict. */
static void search_smaller(struct conflict_search *search, size_t next)
{
	struct suspects *chosen = &search->chosen;
	for (; next < search->set->n && chosen->n + 1 < search->smallest->n && search->tries_left;
	     next++) {
		search->tries_left--;
		chosen->members[chosen->n++] = search->set->members[next];
		if (misfit_of(search->pool, chosen))
			*search->smallest = *chosen;
		else
			search_smaller(search, next + 1);
		chosen->n--;
	}
}

/* Certainly the smallest among up to 16 members; among more, at least none of it is spare. */
static struct suspects smallest_conflict(const struct pool *pool, const struct demand_set *set)
{
	struct suspects smallest = { .n = 0 }, found;
	for (size_t i = 0; i < set->n; i++) {
		size_t like = 0;
		while (!asks_the_same(set->members[like], set->members[i]))
			like++;
		for (int rivalry = 0; like == i && rivalry <= RIVAL_FOR_ANYTHING; rivalry++) {
			if (find_conflict(pool, set, set->members[i], rivalry, &found) &&
			    (!smallest.n || found.n < smallest.n))
				smallest = found;
		}
	}
	struct conflict_search search = { pool, set, .smallest = &smallest, .tries_left = 1 << 16 };
	search_smaller(&search, 0);
	drop_bystanders(pool, &smallest);
	qsort(smallest.members, smallest.n, sizeof(*smallest.members), compare_opening_order);
	return smallest;
}

/* "counter 2", "counters 0-3" or "counters 0, 2-3". */
static void describe_numbers(const char *noun, uint32_t mask, struct text *out)
{
	text_printf(out, "%s%s ", noun, count_bits(mask) > 1 ? "s" : "");
	for (uint64_t left = mask; left;) {
		unsigned first = lowest_bit(left), length = lowest_bit(~(left >> first));
		text_printf(out, "%u", first);
		if (length > 1)
			text_printf(out, "-%u", first + length - 1);
		left &= ~low_bits(first + length);
		text_add(out, left ? ", " : "");
	}
}

static void describe_counters(uint64_t mask, const char *conjunction, struct text *out)
{
	if (mask & GENERAL_COUNTERS)
		describe_numbers("counter", (uint32_t)mask, out);
	if (mask & FIXED_COUNTERS) {
		text_add(out, mask & GENERAL_COUNTERS ? conjunction : "");
		describe_numbers("fixed counter", (mask & FIXED_COUNTERS) >> FIRST_FIXED, out);
	}
	if (!(mask & ~METRICS_FIELDS))
		describe_numbers("PERF_METRICS field", mask >> FIRST_FIELD, out);
}

/* Who else has some of the counters in WANTED. */
static void describe_others(const struct pool *pool, uint64_t wanted, struct text *out)
{
	size_t n_pinned = 0;
	uint64_t watchdog_counter = pool->watchdog ? pool->taken & (FIXED(0) | FIXED(1)) : 0;
	if (wanted & pool->taken & ~watchdog_counter) {
		text_add(out, "; something else holds ");
		describe_counters(wanted & pool->taken & ~watchdog_counter, " and ", out);
	}
	for (size_t i = 0; i < pool->residents.n; i++) {
		if (pool->residents.members[i]->is_watchdog)
			watchdog_counter = pool->residents.members[i]->allowed;
		else
			text_printf(out, "%s%s", n_pinned++ ? ", " : "; already pinned: ",
				    pool->residents.members[i]->event.name);
	}
	if (wanted & watchdog_counter)
		text_add(out, "; the NMI watchdog holds a counter (sysctl kernel.nmi_watchdog=0 "
			      "frees it)");
}

static void describe_shortage(const struct suspects *suspects, struct text *out)
{
	uint64_t counters = 0;
	size_t n_pairs = 0;
	for (size_t i = 0; i < suspects->n; i++) {
		const struct demand *demand = suspects->members[i];
		counters |= demand->allowed | (demand->paired ? demand->allowed << 1 : 0);
		n_pairs += demand->paired;
	}
	text_printf(out, "%s need ", suspects->n == 2 ? "both" : "all");
	describe_counters(counters, " or ", out);
	if (n_pairs)
		text_printf(out, ", and %zu of them take%s two", n_pairs, n_pairs == 1 ? "s" : "");
}

static void describe_registers(const struct suspects *suspects, struct text *out)
{
	const struct demand *widest = suspects->members[0];
	for (size_t i = 1; i < suspects->n; i++) {
		if (suspects->members[i]->n_routes > widest->n_routes)
			widest = suspects->members[i];
	}
	text_printf(out, "need different values in register%s", widest->n_routes > 1 ? "s" : "");
	for (size_t i = 0; i < widest->n_routes; i++)
		text_printf(out, "%s 0x%x", i ? " or" : "", (unsigned)widest->routes[i].address);
}

static void describe_cause(const struct pool *pool, struct suspects *suspects, struct text *out)
{
	static const char *const causes[] = {
		[MISFIT_ALONE] = "each need a general counter, and one must have them to itself "
				 "(TakenAlone)",
		[MISFIT_HALVED] = "need more than the 2 general counters that the kernel allows "
				  "beside events 0xd0-0xd3 while SMT is on",
		[MISFIT_FILTER] = "need different values in their box's one filter",
		[MISFIT_EXCLUSIVE] = "cannot share the PMU, because one is exclusive",
	};
	enum misfit misfit = misfit_of(pool, suspects);
	if (misfit == MISFIT_REGISTERS)
		describe_registers(suspects, out);
	else if (causes[misfit])
		text_add(out, causes[misfit]);
	else
		describe_shortage(suspects, out);
}

void conflict_describe(const struct pool *pool, const struct demand_set *set, struct text *out)
{
	struct suspects suspects = smallest_conflict(pool, set);
	if (!suspects.n) {
		text_add(out, "its events do not fit the counters");
		return;
	}
	if (suspects.n == 1) {
		text_printf(out, "%s does not fit: ", suspects.members[0]->event.name);
		conflict_describe_single(suspects.members[0], out);
		return;
	}
	text_printf(out, "these %zu events ", suspects.n);
	describe_cause(pool, &suspects, out);
	uint64_t wanted = 0;
	for (size_t i = 0; i < suspects.n; i++) {
		text_printf(out, "%s %s", i ? "," : ":", suspects.members[i]->event.name);
		wanted |= suspects.members[i]->wanted;
	}
	describe_others(pool, wanted, out);
}

void conflict_describe_single(struct demand *demand, struct text *out)
{
	const struct pool *pool = demand->pool;
	uint64_t wanted = demand->wanted & METRICS_FIELDS && !(pool->counters & FIXED(3))
				  ? FIXED(3)
				  : demand->wanted;
	uint64_t existing = wanted & (pool->counters | pool->taken);
	if (!wanted) {
		text_printf(out, "no counter of %s takes its code", pool->pmu->name);
		return;
	}
	text_add(out, demand->paired ? "it needs a pair of " : "it needs ");
	describe_counters(existing ? existing : wanted, " or ", out);
	if (existing)
		describe_others(pool, existing, out);
	else
		text_printf(out, ", which %s lacks here", pool->pmu->name);
}
