/*
 * Tries a plan's groups before they matter. A group can be legal on paper and still be refused, or
 * open and never run: a hypervisor offers fewer counters, or a pinned event holds some.
 */
#include <sched.h>

#include "count/msr/msr.h"
#include "count/perf/perf.h"

enum {
	LARGEST_TRIAL = 64,
	MOST_LESSONS = 32,

	ARM_INSTRUCTIONS = 0x08,
	AMD_BRANCHES = 0xc2,
	INTEL_BRANCHES = 0xc4,
};

struct trial {
	const struct kernel *kernel;
	const struct pmu_box *box;
	int cpu; /* -1: on the calling thread */
	const struct plan_slot *slots[LARGEST_TRIAL];
	size_t n_slots;
};

static int open_slot(const struct trial *trial, const struct plan_slot *slot, int leader)
{
	struct perf_event_attr attr;
	slot_to_attr(slot, trial->box, leader < 0, &attr);
	/* The modes make no difference to what fits, and user mode is the likeliest to be allowed.
	 */
	if (slot->event.pmu->role == PMU_CORE) {
		attr.exclude_user = 0;
		attr.exclude_kernel = attr.exclude_hv = 1;
	}
	return trial->kernel->open_event(trial->kernel->self, &attr, trial->cpu < 0 ? 0 : -1,
					 trial->cpu, leader, 0);
}

static bool gets_counters(const struct kernel *kernel, int leader)
{
	union {
		struct group_record record;
		uint64_t words[sizeof(struct group_record) / sizeof(uint64_t) + LARGEST_TRIAL];
	} buffer;
	return kernel->control_event(kernel->self, leader, PERF_EVENT_IOC_ENABLE, 0) >= 0 &&
	       kernel->read_event(kernel->self, leader, &buffer, sizeof(buffer)) > 0 &&
	       buffer.record.running_ns > 0;
}

static bool trial_runs(const struct trial *trial)
{
	int fds[LARGEST_TRIAL];
	size_t n = 0;
	while (n < trial->n_slots &&
	       (fds[n] = open_slot(trial, trial->slots[n], n ? fds[0] : -1)) >= 0)
		n++;
	bool runs = n && n == trial->n_slots && gets_counters(trial->kernel, fds[0]);
	while (n)
		trial->kernel->close_event(trial->kernel->self, fds[--n]);
	return runs;
}

/* Adds SLOT to the trial if they run together. */
static bool trial_accepts(struct trial *trial, const struct plan_slot *slot)
{
	trial->slots[trial->n_slots++] = slot;
	if (trial_runs(trial))
		return true;
	trial->n_slots--;
	return false;
}

static bool runs_alone(const struct trial *trial, const struct plan_slot *slot)
{
	struct trial alone = { trial->kernel, trial->box, trial->cpu, { slot }, 1 };
	return trial_runs(&alone);
}

/*
 * Builds the failed trial up again, general counters first, to see what stops it. An event that
 * does not run even alone says nothing about the number of counters.
 */
static bool find_limit(const struct trial *failed, struct counter_limit *limit)
{
	struct trial trial = { failed->kernel, failed->box, failed->cpu, .n_slots = 0 };
	unsigned n_general = 0;
	for (enum counter_kind kind = COUNTER_GENERAL; kind <= COUNTER_FIXED; kind++) {
		for (size_t i = 0; i < failed->n_slots; i++) {
			const struct plan_slot *slot = failed->slots[i];
			if (slot->counter_kind != kind)
				continue;
			if (trial_accepts(&trial, slot)) {
				n_general += slot->paired ? 2 : 1;
			} else if (trial.n_slots && runs_alone(&trial, slot)) {
				if (kind == COUNTER_GENERAL)
					limit->general_count = n_general;
				else
					limit->fixed_taken = (uint32_t)BIT(slot->counter);
				return true;
			}
		}
	}
	return false;
}

/* The first CPU of the box, and of the target if that has CPUs. -1 if there is none. */
static int first_cpu(const struct pmu_box *box, const struct cpu_list *wanted)
{
	for (size_t i = 0; i < wanted->n; i++) {
		if (!box->cpus.n || cpu_list_has(&box->cpus, wanted->cpus[i]))
			return wanted->cpus[i];
	}
	if (wanted->n)
		return -1;
	return box->cpus.n ? box->cpus.cpus[0] : 0;
}

/* On a hybrid CPU the calling thread must visit the type of core that is being tried. */
static bool move_to(const struct cpu_list *cpus, cpu_set_t *before)
{
	if (!cpus->n || cpu_list_has(cpus, sched_getcpu()) ||
	    sched_getaffinity(0, sizeof(*before), before) != 0)
		return false;
	cpu_set_t there;
	CPU_ZERO(&there);
	for (size_t i = 0; i < cpus->n; i++)
		CPU_SET(cpus->cpus[i], &there);
	return sched_setaffinity(0, sizeof(there), &there) == 0;
}

static bool learn_from_group(struct machine *machine, const struct count_target *target,
			     const struct plan *plan, const struct plan_group *group,
			     struct counter_limit *limit)
{
	const struct event *leader = &plan->slots[group->first_slot].event;
	struct trial trial = { machine_kernel(machine), leader->boxes, .cpu = -1 };
	for (size_t i = 0; i < group->n_slots && trial.n_slots < LARGEST_TRIAL; i++) {
		const struct plan_slot *slot = &plan->slots[group->first_slot + i];
		/* The user's own groups are theirs to get wrong, and are reported as they turn out.
		 */
		if (slot->event.group && !slot->event.modifiers.weak)
			return false;
		if (slot->counter_kind != COUNTER_NONE)
			trial.slots[trial.n_slots++] = slot;
	}
	if (trial.n_slots < 2 || !leader->n_boxes || group->pinned)
		return false;
	bool uncore = group->pmu->role == PMU_UNCORE;
	if (uncore || target->kind == TARGET_CPUS) {
		trial.cpu = first_cpu(trial.box, uncore ? &(struct cpu_list){ 0 } : &target->cpus);
		if (trial.cpu < 0)
			return false;
	}
	cpu_set_t affinity;
	bool moved =
		trial.cpu < 0 && machine_is_local(machine) && move_to(&trial.box->cpus, &affinity);
	*limit = (struct counter_limit){ .pmu = group->pmu };
	bool learnt = !trial_runs(&trial) && find_limit(&trial, limit);
	if (moved)
		sched_setaffinity(0, sizeof(affinity), &affinity);
	return learnt;
}

unsigned count_free_counters(struct machine *machine, const struct pmu *core)
{
	if (!core->n_boxes)
		return 0;
	/* An event that every CPU has, on any general counter and on no fixed one. */
	struct plan_slot slot = { .event = { .pmu = core, .boxes = core->boxes, .n_boxes = 1 } };
	if (core->vendor == VENDOR_ARM)
		slot.event.config[0] = ARM_INSTRUCTIONS;
	else
		slot.event.config[0] = core->vendor == VENDOR_AMD ? AMD_BRANCHES : INTEL_BRANCHES;
	struct trial trial = { machine_kernel(machine), core->boxes, .cpu = -1 };
	cpu_set_t affinity;
	bool moved = machine_is_local(machine) && move_to(&trial.box->cpus, &affinity);
	while (trial.n_slots < LARGEST_TRIAL && trial_accepts(&trial, &slot))
		continue;
	if (moved)
		sched_setaffinity(0, sizeof(affinity), &affinity);
	return (unsigned)trial.n_slots;
}

struct lessons {
	struct counter_limit *limits; /* the caller's, then those learnt */
	size_t n_given, n;
};

static bool is_new(const struct lessons *lessons, const struct counter_limit *limit)
{
	for (size_t i = lessons->n_given; i < lessons->n; i++) {
		const struct counter_limit *known = &lessons->limits[i];
		if (known->pmu != limit->pmu)
			continue;
		if ((known->fixed_taken & limit->fixed_taken) ||
		    (known->general_count && known->general_count <= limit->general_count))
			return false;
	}
	return true;
}

static bool learn(struct machine *machine, const struct count_target *target,
		  const struct plan *plan, struct lessons *lessons)
{
	for (size_t i = 0; i < plan->n_groups && lessons->n < lessons->n_given + MOST_LESSONS;
	     i++) {
		struct counter_limit limit;
		if (learn_from_group(machine, target, plan, &plan->groups[i], &limit) &&
		    is_new(lessons, &limit)) {
			lessons->limits[lessons->n++] = limit;
			return true;
		}
	}
	return false;
}

static void describe_lessons(const struct lessons *lessons, struct text *out)
{
	for (size_t i = lessons->n_given; i < lessons->n; i++) {
		const struct counter_limit *limit = &lessons->limits[i];
		bool superseded = false;
		for (size_t j = i + 1; limit->general_count && j < lessons->n; j++)
			superseded |= lessons->limits[j].pmu == limit->pmu &&
				      lessons->limits[j].general_count;
		if (superseded)
			continue;
		text_add(out, out->length ? ", and " : "");
		if (limit->general_count)
			text_printf(out, "%s has only %u general counter%s free", limit->pmu->name,
				    limit->general_count, limit->general_count == 1 ? "" : "s");
		else
			text_printf(out, "fixed counter %d of %s is not free",
				    __builtin_ctz(limit->fixed_taken), limit->pmu->name);
	}
}

static struct pmuscope_error *add_warning(struct plan *plan, const char *learnt)
{
	const char **warnings = ARENA_NEW(&plan->arena, const char *, plan->n_warnings + 1);
	TRY_ALLOC(warnings);
	for (size_t i = 0; i < plan->n_warnings; i++)
		warnings[i] = plan->warnings[i];
	TRY_ALLOC(warnings[plan->n_warnings] = arena_printf(
			  &plan->arena, "%s, so the events were planned again, in %zu pass%s",
			  learnt, plan->n_passes, plan->n_passes == 1 ? "" : "es"));
	plan->warnings = warnings;
	plan->n_warnings++;
	return NULL;
}

struct pmuscope_error *count_plan(const struct event_list *list, const struct plan_options *options,
				  const struct count_target *target, struct plan **ret)
{
	struct machine *machine = catalog_machine(list->catalog);
	if (machine_is_described(machine))
		return plan_create(list, options, ret);
	if (options->backend == PLAN_FOR_MSR)
		return msr_plan(list, options, target, false, ret);

	AUTO_FREE struct counter_limit *limits =
		calloc(options->n_limits + MOST_LESSONS, sizeof(*limits));
	TRY_ALLOC(limits);
	for (size_t i = 0; i < options->n_limits; i++)
		limits[i] = options->limits[i];
	struct lessons lessons = { limits, options->n_limits, options->n_limits };
	struct plan_options revised = *options;
	revised.limits = limits;

	AUTO(plan) plan = NULL;
	AUTO_TEXT learnt = { 0 };
	TRY(plan_create(list, options, &plan));
	while (learn(machine, target, plan, &lessons)) {
		text_clear(&learnt);
		describe_lessons(&lessons, &learnt);
		TRY_ALLOC(!learnt.failed);
		plan_destroy(TAKE(plan));
		revised.n_limits = lessons.n;
		struct pmuscope_error *error = plan_create(list, &revised, &plan);
		if (error)
			return error_with_context(error, "%s", learnt.data);
	}
	if (learnt.length)
		TRY(add_warning(plan, learnt.data));
	*ret = TAKE(plan);
	return NULL;
}
