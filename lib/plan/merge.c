/* Gives all events with one encoding one demand. */
#include <string.h>

#include "plan/conflict.h"
#include "plan/planner.h"

enum {
	SLOTS_CODE = 0x0400
};

/* Open addressing; never more than half full. */
struct demand_table {
	struct demand **cells;
	size_t mask;
};

static size_t hash_of(const struct demand *demand)
{
	const struct event *event = &demand->event;
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t hash;
	event_hardware_code(event, &hash);
	const uint64_t parts[] = { event->config[1], event->config[2], demand->owner,
				   event->n_boxes ? event->boxes[0].type : 0 };
	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
		hash *= odd;
		hash = (hash ^ hash >> 29) + parts[i];
	}
	for (const char *letter = event->cgroup; letter && *letter; letter++)
		hash = hash * 31 + (unsigned char)*letter;
	return (size_t)(hash * odd >> 32);
}

static struct pmuscope_error *intern(struct planner *planner, const struct demand_table *table,
				     const struct demand *wanted, struct demand **ret)
{
	size_t cell = hash_of(wanted) & table->mask;
	for (; (*ret = table->cells[cell]); cell = (cell + 1) & table->mask) {
		if ((*ret)->owner == wanted->owner && event_same(&(*ret)->event, &wanted->event) &&
		    demand_merge(*ret, wanted))
			return NULL;
	}
	TRY_ALLOC(*ret = table->cells[cell] = ARENA_NEW(planner->scratch, struct demand, 1));
	**ret = *wanted;
	(*ret)->index = planner->demands.n;
	TRY_ALLOC(demand_set_push(&planner->demands, *ret, planner->scratch));
	return NULL;
}

/* Boxes have counters of their own, which helps only while no event uses several. */
static bool boxes_are_separate(const struct event_list *list, const struct pmu *pmu)
{
	for (size_t i = 0; pmu->n_boxes > 1 && i < list->n_events; i++) {
		if (list->events[i].pmu == pmu && list->events[i].n_boxes != 1)
			return false;
	}
	return pmu->n_boxes > 1;
}

static struct pmuscope_error *find_pool(struct planner *planner, const struct event *event,
					struct pool **ret)
{
	for (size_t i = 0; i < planner->n_pools; i++) {
		*ret = planner->pools[i];
		if ((*ret)->pmu == event->pmu &&
		    (!(*ret)->box || (*ret)->box->name == event->boxes[0].name))
			return NULL;
	}
	struct pool **entry = ARENA_PUSH(planner->scratch, planner->pools, planner->n_pools);
	TRY_ALLOC(entry && (*ret = *entry = ARENA_NEW(planner->scratch, struct pool, 1)));
	(*ret)->pmu = event->pmu;
	(*ret)->box = boxes_are_separate(planner->list, event->pmu) ? event->boxes : NULL;
	return pool_describe(*ret, planner->list, planner->options, planner->scratch);
}

/* A field of PERF_METRICS is read through a slots event that counts in the same modes. */
static struct pmuscope_error *add_leader(struct planner *planner, const struct demand_table *table,
					 struct demand *field)
{
	struct demand slots = { .event = field->event, .pool = field->pool, .owner = field->owner };
	slots.event.name = "slots";
	slots.event.definition = NULL;
	slots.event.scale = 1;
	slots.event.unit = "";
	memset(slots.event.config, 0, sizeof(slots.event.config));
	slots.event.config[0] = SLOTS_CODE;
	demand_describe(&slots, planner->machine, planner->options);
	return intern(planner, table, &slots, &field->leader);
}

/* WANTED has the event with the modifiers of its group, and its owner. */
static struct pmuscope_error *add_event(struct planner *planner, const struct demand_table *table,
					size_t index, struct demand *wanted)
{
	if (!event_needs_counter(planner->machine, &wanted->event)) {
		wanted->owner = wanted->event.tool ? 0 : wanted->event.group;
		return intern(planner, table, wanted, &planner->demand_of[index]);
	}
	TRY(find_pool(planner, &wanted->event, &wanted->pool));
	const char *problem = demand_describe(wanted, planner->machine, planner->options);
	if (problem || !wanted->allowed) {
		AUTO_TEXT reason = { 0 };
		if (problem)
			text_add(&reason, problem);
		else
			conflict_describe_single(wanted, &reason);
		return planner_give_up_on(planner, index, &reason);
	}
	planner->caveats_of[index] = wanted->caveats;
	if (wanted->allowed & METRICS_FIELDS)
		TRY(add_leader(planner, table, wanted));
	return intern(planner, table, wanted, &planner->demand_of[index]);
}

struct pmuscope_error *planner_merge(struct planner *planner)
{
	const struct event_list *list = planner->list;
	size_t size = 4;
	while (size < 4 * list->n_events) /* an event may bring a leader */
		size *= 2;
	struct demand_table table = { ARENA_NEW(planner->scratch, struct demand *, size),
				      size - 1 };
	planner->demand_of = ARENA_NEW(planner->scratch, struct demand *, list->n_events);
	planner->caveats_of = ARENA_NEW(planner->scratch, unsigned, list->n_events);
	TRY_ALLOC(table.cells && planner->demand_of && planner->caveats_of);

	for (size_t first = 0, end; first < list->n_events; first = end) {
		end = user_group_end(list, first);
		/* The kernel pins a group, or keeps others away from it, only as a whole. */
		bool pinned = false, exclusive = false;
		for (size_t i = first; i < end; i++) {
			pinned |= list->events[i].modifiers.pinned;
			exclusive |= list->events[i].modifiers.exclusive;
		}
		for (size_t i = first; i < end; i++) {
			struct demand wanted = { .event = list->events[i],
						 .owner = exclusive ? first + 1 : 0 };
			wanted.event.modifiers.pinned = pinned;
			wanted.event.modifiers.exclusive = exclusive;
			TRY(add_event(planner, &table, i, &wanted));
		}
	}
	return NULL;
}
