/* What the files of the fake perf kernel share. */
#pragma once

#include "base/arena.h"
#include "fake/perf_kernel.h"
#include "machine/cpu_list.h"

#define FAKE_UNSET INT64_MIN

struct fake_pmu {
	const char *kind, *name, *cpu_spelling;
	bool uncore;
	int64_t type, general, fixed, taken, share, boxes;
	struct cpu_list cpus;
};

struct fake_rule {
	const char *pmu;
	int64_t config, cpu, thread;
	int64_t rate, kernel_rate, counters, refusal;
};

struct fake_event {
	int fd;
	struct perf_event_attr attr;
	pid_t task; /* for a cgroup, its descriptor */
	int cpu;
	const struct fake_pmu *pmu; /* NULL: software */
	uint64_t code;
	struct fake_event *leader; /* a leader's is itself */
	struct fake_event *next, *next_member;

	bool enabled;
	bool failed; /* pinned, and did not fit */
	bool owed_time; /* enabled or read since the last step */
	bool scheduled;
	long double count;
	uint64_t enabled_ns, running_ns;
};

struct fake_perf {
	struct arena arena;
	struct kernel kernel;

	const char *vendor;
	int64_t family, model, midr, n_cpus, n_packages, smt, hypervisor, watchdog, step_ns,
		late_ns;
	int64_t paranoid, perfmon, admin, lockdown, seccomp;
	struct fake_pmu *pmus;
	size_t n_pmus;
	struct fake_rule *rules;
	size_t n_rules;

	struct fake_event *events; /* in order of opening */
	struct fake_perf_calls calls;
	FILE *log;
};

/* Ends the program: a test has misused the fake. */
__attribute__((noreturn)) void fake_perf_abort(const char *problem, const char *subject);

/* Every matching statement, merged. */
struct fake_rule fake_rule_for(const struct fake_perf *fake, const struct fake_event *event);

/* The PMU of the first hardware event in LEADER's group, or NULL. */
const struct fake_pmu *fake_group_pmu(const struct fake_event *leader);

/* True for the fields of PERF_METRICS, which take no counter but need slots as their leader. */
bool fake_is_metrics_field(const struct fake_event *event);

/* Whether LEADER's group and CANDIDATE fit an empty PMU. */
bool fake_group_fits(const struct fake_perf *fake, const struct fake_event *leader,
		     const struct fake_event *candidate);
