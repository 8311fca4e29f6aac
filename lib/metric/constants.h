/* The facts about a machine that formulas use. */
#pragma once

#include "base/arena.h"
#include "machine/machine.h"

/*
 * The names are smt_on, threads_per_core, num_packages, num_dies, num_cores, num_cpus,
 * num_cpus_online, cores_per_socket, system_tsc_freq (in hertz), slots, has_pmem and core_wide,
 * and that of each uncore PMU ("uncore_cha") for the number of its boxes.
 */
struct metric_constant {
	const char *name;
	double value;
};

/* Every constant that MACHINE can tell, to be saved beside counts. The array is in ARENA. */
struct pmuscope_error *metric_constants_of(struct machine *machine, bool whole_cores,
					   struct arena *arena, struct metric_constant **ret,
					   size_t *n_ret);

/* The name above for any dialect's spelling ("#SMT_on", "SOCKET_COUNT"), or NULL. */
const char *metric_constant_name(const char *spelling);

/* NAME is one of those above. *RET is NaN if the machine cannot tell. */
struct pmuscope_error *metric_constant_read(struct machine *machine, const char *name,
					    bool whole_cores, double *ret);
