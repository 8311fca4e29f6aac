/* The kernel's tracepoints, from tracefs. */
#pragma once

#include "machine/machine.h"

struct tracepoint {
	const char *name; /* "sched:sched_switch" */
	uint64_t id;
};

struct tracepoints {
	struct tracepoint *items;
	size_t n;
	const char *unreadable; /* if tracefs cannot be read: why, and what to do */
};

/* SYSTEM and NAME may have wildcards. Without WITH_IDS the ids, a file each, are left 0. */
struct pmuscope_error *tracepoints_find(const struct machine *machine, const char *system,
					const char *name, bool with_ids, struct arena *arena,
					struct tracepoints *ret);
