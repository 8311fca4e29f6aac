#include "plan/fit.h"

struct matching {
	const struct demand_set *set;
	uint64_t allowed[COUNTER_LIMIT];
	uint8_t holder[COUNTER_LIMIT]; /* by counter */
	uint8_t *counter; /* by demand */
	uint64_t used;
};

/* Seats one demand, moving others if it must. SEEN has the counters already tried. */
static bool augment(struct matching *matching, size_t demand, uint64_t *seen)
{
	uint64_t options = matching->allowed[demand] & ~*seen, vacant = options & ~matching->used;
	unsigned counter = 0;
	if (vacant) {
		counter = lowest_bit(vacant & ~GENERAL_COUNTERS ? vacant & ~GENERAL_COUNTERS
								: vacant);
		matching->used |= BIT(counter);
	} else {
		*seen |= options;
		for (; options; options &= options - 1) {
			counter = lowest_bit(options);
			if (augment(matching, matching->holder[counter], seen))
				break;
		}
		if (!options)
			return false;
	}
	matching->holder[counter] = (uint8_t)demand;
	matching->counter[demand] = (uint8_t)counter;
	return true;
}

/* Tries each place for the pairs from FIRST on, then matches the rest to what they leave. */
static bool seat_all(struct matching *matching, size_t first, uint64_t blocked)
{
	const struct demand_set *set = matching->set;
	for (size_t i = first; i < set->n; i++) {
		if (!set->members[i]->paired)
			continue;
		for (uint64_t left = matching->allowed[i] & ~blocked; left; left &= left - 1) {
			matching->counter[i] = (uint8_t)lowest_bit(left);
			if (seat_all(matching, i + 1, blocked | UINT64_C(3) << lowest_bit(left)))
				return true;
		}
		return false;
	}
	matching->used = blocked;
	for (size_t i = 0; i < set->n; i++) {
		uint64_t seen = blocked;
		if (!set->members[i]->paired && !augment(matching, i, &seen))
			return false;
	}
	return true;
}

struct register_use {
	uint32_t address;
	uint64_t value;
};

/* Routes the demands from FIRST on. USES has the N_USES registers that earlier ones have set. */
static bool route_all(const struct demand_set *set, size_t first, struct register_use *uses,
		      size_t n_uses, uint8_t *chosen)
{
	while (first < set->n && !set->members[first]->n_routes)
		first++;
	if (first == set->n)
		return true;
	const struct demand *demand = set->members[first];
	unsigned occupied = 0;
	for (uint8_t route = 0; route < demand->n_routes; route++) {
		for (size_t i = 0; i < n_uses; i++) {
			if (uses[i].address != demand->routes[route].address)
				continue;
			occupied |= 1u << route;
			if (uses[i].value == demand->extra_value) {
				chosen[first] = route;
				return route_all(set, first + 1, uses, n_uses, chosen);
			}
		}
	}
	for (uint8_t route = 0; route < demand->n_routes; route++) {
		uses[n_uses] =
			(struct register_use){ demand->routes[route].address, demand->extra_value };
		chosen[first] = route;
		if (!(occupied >> route & 1) && route_all(set, first + 1, uses, n_uses + 1, chosen))
			return true;
	}
	return false;
}

/* The rules that need no search. Finds the demand that must be alone, if there is one. */
static enum misfit check_company(const struct demand_set *set, const struct demand **alone)
{
	const struct demand *previous = NULL;
	uint64_t filter = 0, filter_mask = 0;
	for (size_t i = 0; i < set->n; i++) {
		const struct demand *demand = set->members[i];
		if (demand->is_watchdog)
			continue;
		if (previous && previous->owner != demand->owner)
			return MISFIT_EXCLUSIVE;
		previous = demand;
		if (demand->filter_mask) {
			if ((filter ^ demand->event.config[1]) & filter_mask & demand->filter_mask)
				return MISFIT_FILTER;
			filter |= demand->event.config[1];
			filter_mask |= demand->filter_mask;
		}
		if (demand->alone)
			*alone = demand;
	}
	return FITS;
}

enum misfit fit_demands(const struct pool *pool, const struct demand_set *set,
			struct assignment *ret)
{
	if (set->n > COUNTER_LIMIT)
		return MISFIT_COUNTERS;
	const struct demand *alone = NULL;
	enum misfit misfit = check_company(set, &alone);
	if (misfit)
		return misfit;

	struct assignment unwanted;
	struct assignment *assignment = ret ? ret : &unwanted;
	struct matching matching;
	matching.set = set;
	matching.counter = assignment->counter;
	bool halved = false;
	size_t n_pairs = 0, n_general = 0;
	for (size_t i = 0; i < set->n; i++) {
		const struct demand *demand = set->members[i];
		bool displaced = alone && demand != alone && !demand->is_watchdog;
		matching.allowed[i] =
			demand->allowed & (displaced ? ~GENERAL_COUNTERS : UINT64_MAX);
		halved |= demand->halves;
		n_pairs += demand->paired;
		n_general += !(demand->allowed & ~GENERAL_COUNTERS);
	}
	/* Counting first spares seat_all() every arrangement of pairs that cannot fit. */
	bool too_many =
		n_pairs && n_general + n_pairs > count_bits(pool->counters & GENERAL_COUNTERS);
	if (too_many || !seat_all(&matching, 0, 0))
		return alone ? MISFIT_ALONE : MISFIT_COUNTERS;
	if (halved && count_bits(matching.used & GENERAL_COUNTERS) > HALF_OF_THE_COUNTERS)
		return MISFIT_HALVED;

	struct register_use uses[COUNTER_LIMIT];
	return route_all(set, 0, uses, 0, assignment->route) ? FITS : MISFIT_REGISTERS;
}

enum misfit fit_union(const struct pool *pool, const struct demand_set *a,
		      const struct demand_set *b)
{
	if (a->n > COUNTER_LIMIT || b->n > COUNTER_LIMIT)
		return MISFIT_COUNTERS;
	struct demand *members[2 * COUNTER_LIMIT];
	struct demand_set both = { members, 0 };
	for (size_t i = 0; i < a->n; i++)
		members[both.n++] = a->members[i];
	for (size_t i = 0; i < b->n; i++) {
		if (!demand_set_has(a, b->members[i]))
			members[both.n++] = b->members[i];
	}
	return fit_demands(pool, &both, NULL);
}
