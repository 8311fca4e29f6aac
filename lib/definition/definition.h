/* What an event and a metric are, whichever file they came from. Absent text is NULL. */
#pragma once

#include "definition/term.h"

/* The PMU of a definition that names none: the core PMU, whatever the kernel calls it. */
#define CORE_PMU "cpu"

enum definition_format {
	FORMAT_BUILT_IN,
	FORMAT_PERFMON,
	FORMAT_LINUX,
	FORMAT_NANOBENCH,
	FORMAT_PERFCTR,
};

struct definition_origin {
	enum definition_format format;
	const char *file;
	unsigned line;
};

/* A field of the source that the model has no member for, kept to be shown and converted. */
struct extra_field {
	const char *key;
	const char *value;
};

/* Bit N stands for counter N; fixed counters are numbered from 0 whatever the file does. */
struct counter_constraint {
	uint32_t general;
	uint32_t general_smt_off; /* 0: the same as with SMT on */
	uint32_t fixed;
};

/* One way to program an event that needs an extra register. */
struct event_route {
	uint32_t extra_register; /* 0x1a6, 0x1a7, 0x3f6, 0x3f7... */
	uint32_t event;
	uint32_t umask;
};

enum event_flag {
	EVENT_TAKEN_ALONE = 1 << 0,
	EVENT_PEBS_ALLOWED = 1 << 1,
	EVENT_PEBS_REQUIRED = 1 << 2,
	EVENT_DEPRECATED = 1 << 3,
	EVENT_EXPERIMENTAL = 1 << 4,
	EVENT_PER_PACKAGE = 1 << 5,
	EVENT_FREE_RUNNING = 1 << 6,
};

struct event_definition {
	const char *name;
	const char *alias; /* accepted but not listed: perfctr's name with its prefix */
	const char *pmu; /* without a box number: CORE_PMU, "cpu_atom", "uncore_cha", "amd_l3" */

	/* The encoding that the kernel wants, by the first route. Zero terms may be left out. */
	const struct term *terms;
	size_t n_terms;
	const struct event_route *routes; /* every route, the first included */
	size_t n_routes;
	const char *defect; /* why it cannot be encoded at all, if so */

	struct counter_constraint counters; /* all zero: the file does not say */
	unsigned flags;
	double scale; /* 0: none */
	const char *unit;
	const char *compat; /* a regular expression for the PMU's sysfs identifier */

	const char *brief;
	const char *description;
	const char *errata;
	const char *topic;
	const struct extra_field *extras;
	size_t n_extras;
	struct definition_origin origin;
};

enum metric_dialect {
	DIALECT_PERF,
	DIALECT_PERFMON,
};

/* In perfmon's dialect, what a short name in a formula stands for. */
struct metric_alias {
	const char *alias;
	const char *target;
	bool is_constant;
};

struct metric_definition {
	const char *name;
	const char *legacy_name;
	const char *pmu; /* as for events */
	enum metric_dialect dialect;

	const char *formula;
	const struct metric_alias *aliases;
	size_t n_aliases;
	const char *threshold;
	const struct metric_alias *threshold_aliases; /* their targets are legacy names */
	size_t n_threshold_aliases;

	double scale; /* 0: none */
	const char *unit;
	const char *groups; /* separated by ';' */
	const char *constraint; /* NO_GROUP_EVENTS and the like */
	const char *parent;
	const char *locate_with;
	const char *category;
	unsigned level; /* 0: the file does not say */

	const char *brief;
	const char *description;
	const struct extra_field *extras;
	size_t n_extras;
	struct definition_origin origin;
};

struct metric_group_definition {
	const char *name;
	const char *description;
};

/* How many counters a kind of PMU has, where the files say. */
struct unit_counters {
	const char *pmu;
	unsigned general;
	unsigned fixed;
};

/* Everything that some files define, in their order. Grow the arrays with ARENA_PUSH. */
struct definition_set {
	struct event_definition *events;
	size_t n_events;
	struct metric_definition *metrics;
	size_t n_metrics;
	struct metric_group_definition *metric_groups;
	size_t n_metric_groups;
	struct unit_counters *units;
	size_t n_units;
};

/* The value of a term, or 0 if the definition leaves it out. */
uint64_t event_definition_term(const struct event_definition *definition, enum term_id id);

/* "perfmon", "linux", "nanobench", "perfctr" or "built-in". */
const char *definition_format_name(enum definition_format format);

/* Arm's architecture fixes these events' numbers; each core gives the others its own meaning. */
bool event_common_to_arm_cores(const struct event_definition *definition);
