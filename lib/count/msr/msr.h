/*
 * What the MSR back end offers beyond count.h. Its target is TARGET_CPUS. A child in the target's
 * TASKS must be pinned to those CPUs; software events then follow it, through the kernel.
 */
#pragma once

#include "count/count.h"

/*
 * The CPUs to pin a command to and to give as the target's CPUS, if the user named none: the first
 * that this process may use, of a core type that can count the list's first core event.
 */
struct pmuscope_error *msr_choose_cpu(const struct event_list *list, struct arena *arena,
				      struct cpu_list *ret);

/*
 * What count_plan() does for PLAN_FOR_MSR: plans around the counters that others hold on TARGET's
 * CPUs, or refuses with their events named. It restores what a killed run left, unless DRY_RUN.
 */
struct pmuscope_error *msr_plan(const struct event_list *list, const struct plan_options *options,
				const struct count_target *target, bool dry_run, struct plan **ret);

/* Adds to OUT every write that counting_open() would lead to. Writes nothing; works with --model.
 */
struct pmuscope_error *msr_list_writes(struct machine *machine,
				       const struct counting_options *options, struct text *out);
