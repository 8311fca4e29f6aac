/* Which groups get counters, and what they count as time passes. */
#include "fake/perf_model.h"

enum {
	FIRST_FIXED = 32, /* counters are bits: the general ones, then these */
	MOST_EVENTS = 128,
};

const struct fake_pmu *fake_group_pmu(const struct fake_event *leader)
{
	while (leader && !leader->pmu)
		leader = leader->next_member;
	return leader ? leader->pmu : NULL;
}

bool fake_is_metrics_field(const struct fake_event *event)
{
	return event->pmu && event->pmu->fixed >= 4 && (event->code & ~UINT64_C(0x700)) == 0x8000;
}

static uint64_t allowed_counters(const struct fake_perf *fake, const struct fake_event *event)
{
	static const struct {
		uint64_t code;
		bool general_too;
	} fixed[] = { { 0xc0, true }, { 0x3c, true }, { 0x300, false }, { 0x400, false } };
	uint64_t general = low_bits((unsigned)event->pmu->general) &
			   (uint64_t)fake_rule_for(fake, event).counters;
	for (int i = 0; i < event->pmu->fixed && i < (int)ARRAY_LENGTH(fixed); i++) {
		if (event->code == fixed[i].code)
			return BIT(FIRST_FIXED + i) | (fixed[i].general_too ? general : 0);
	}
	return general;
}

struct demand {
	uint64_t allowed[MOST_EVENTS];
	size_t n;
};

static void add_event(struct demand *demand, const struct fake_perf *fake,
		      const struct fake_event *event)
{
	if (event->pmu && !fake_is_metrics_field(event) && demand->n < MOST_EVENTS)
		demand->allowed[demand->n++] = allowed_counters(fake, event);
}

/* As Linux does it: the fewest choices first, a fixed counter if one is free, no second thoughts.
 */
static bool can_be_met(const struct demand *demand, uint64_t used)
{
	for (int choices = 0; choices <= 64; choices++) {
		for (size_t i = 0; i < demand->n; i++) {
			if (__builtin_popcountll(demand->allowed[i]) != choices)
				continue;
			uint64_t vacant = demand->allowed[i] & ~used;
			if (vacant >> FIRST_FIXED)
				vacant &= ~low_bits(FIRST_FIXED);
			if (!vacant)
				return false;
			used |= vacant & -vacant;
		}
	}
	return true;
}

bool fake_group_fits(const struct fake_perf *fake, const struct fake_event *leader,
		     const struct fake_event *candidate)
{
	struct demand demand = { 0 };
	for (const struct fake_event *member = leader; member; member = member->next_member) {
		if (member == leader || member->enabled)
			add_event(&demand, fake, member);
	}
	add_event(&demand, fake, candidate);
	return can_be_met(&demand, 0);
}

static uint64_t held_by_others(const struct fake_perf *fake, const struct fake_pmu *pmu)
{
	uint64_t held = (uint64_t)pmu->taken;
	if (fake->watchdog && !pmu->uncore)
		held |= pmu->fixed > 1 ? BIT(FIRST_FIXED + 1) : ~held & (held + 1);
	return held;
}

static bool admit(struct demand *demand, const struct fake_perf *fake,
		  const struct fake_event *leader)
{
	size_t before = demand->n;
	for (const struct fake_event *member = leader; member; member = member->next_member)
		add_event(demand, fake, member);
	const struct fake_pmu *pmu = fake_group_pmu(leader);
	if (!pmu || can_be_met(demand, held_by_others(fake, pmu)))
		return true;
	demand->n = before;
	return false;
}

static void run_group(const struct fake_perf *fake, struct fake_event *leader, uint64_t ns)
{
	for (struct fake_event *member = leader; member; member = member->next_member) {
		struct fake_rule rule = fake_rule_for(fake, member);
		int64_t rate = (member->attr.exclude_user ? 0 : rule.rate) +
			       (member->attr.exclude_kernel ? 0 : rule.kernel_rate);
		member->running_ns += ns;
		if (member->enabled)
			member->count += (long double)rate * (long double)ns / 1e9L;
	}
}

/* The groups that compete for one PMU in one place. */
struct rivals {
	struct fake_event **flexible;
	size_t n_flexible;
	struct demand pinned;
};

/* Each flexible group heads the queue for one tick; the first that does not fit ends the tick. */
static void take_turns(const struct fake_perf *fake, const struct rivals *rivals, uint64_t ns)
{
	size_t n = rivals->n_flexible;
	for (size_t tick = 0; tick < n; tick++) {
		struct demand demand = rivals->pinned;
		for (size_t i = 0; i < n; i++) {
			struct fake_event *leader = rivals->flexible[(tick + i) % n];
			if (!admit(&demand, fake, leader))
				break;
			run_group(fake, leader, ns / n + (tick < ns % n));
		}
	}
}

static bool is_waiting(const struct fake_event *event)
{
	return event->leader == event && event->enabled && !event->failed && !event->scheduled;
}

static void run_place(struct fake_perf *fake, struct fake_event *first, uint64_t ns)
{
	AUTO_ARENA arena = { 0 };
	struct rivals rivals = { 0 };
	const struct fake_pmu *pmu = fake_group_pmu(first);
	uint64_t present_ns = pmu && first->cpu < 0 ? ns * (uint64_t)pmu->share / 100 : ns;
	for (struct fake_event *event = first; event; event = event->next) {
		if (!is_waiting(event) || event->task != first->task || event->cpu != first->cpu ||
		    fake_group_pmu(event) != pmu)
			continue;
		event->scheduled = true;
		for (struct fake_event *member = event; member; member = member->next_member)
			member->enabled_ns += ns;
		if (!event->attr.pinned) {
			struct fake_event **added =
				ARENA_PUSH(&arena, rivals.flexible, rivals.n_flexible);
			if (!added)
				fake_perf_abort("out of memory", "scheduling");
			*added = event;
		} else if (admit(&rivals.pinned, fake, event)) {
			run_group(fake, event, present_ns);
		} else {
			event->failed = true;
		}
	}
	take_turns(fake, &rivals, present_ns);
}

void fake_perf_advance(struct fake_perf *fake, uint64_t ns)
{
	for (struct fake_event *event = fake->events; event; event = event->next)
		event->scheduled = event->owed_time = false;
	for (struct fake_event *event = fake->events; event; event = event->next) {
		if (is_waiting(event))
			run_place(fake, event, ns);
	}
}
