/* Reads the description of a fake machine. */
#include <string.h>

#include "base/text.h"
#include "fake/perf_model.h"

void fake_perf_abort(const char *problem, const char *subject)
{
	fprintf(stderr, "fake perf kernel: %s: %s\n", problem, subject);
	abort();
}

static void *allocated(void *memory)
{
	if (!memory)
		fake_perf_abort("out of memory", "description");
	return memory;
}

struct setting {
	const char *key;
	int64_t *number;
	const char **word;
};

static void read_settings(char *rest, const struct setting *settings, size_t n)
{
	for (char *word; (word = strtok_r(NULL, " \t", &rest));) {
		char *value = word, *end;
		const char *key = strsep(&value, "=");
		size_t i = 0;
		while (i < n && strcmp(settings[i].key, key) != 0)
			i++;
		if (i == n || !value)
			fake_perf_abort("unknown setting", key);
		if (settings[i].word)
			*settings[i].word = value;
		if (!settings[i].number)
			continue;
		*settings[i].number = strtoll(value, &end, 0);
		if (*end || end == value)
			fake_perf_abort("not a number", value);
	}
}

static void read_machine(struct fake_perf *fake, char *rest)
{
	const struct setting settings[] = {
		{ "vendor", .word = &fake->vendor },
		{ "family", .number = &fake->family },
		{ "model", .number = &fake->model },
		{ "midr", .number = &fake->midr },
		{ "cpus", .number = &fake->n_cpus },
		{ "packages", .number = &fake->n_packages },
		{ "smt", .number = &fake->smt },
		{ "hypervisor", .number = &fake->hypervisor },
		{ "watchdog", .number = &fake->watchdog },
		{ "step", .number = &fake->step_ns },
		{ "late", .number = &fake->late_ns },
	};
	read_settings(rest, settings, ARRAY_LENGTH(settings));
}

static void read_access(struct fake_perf *fake, char *rest)
{
	const struct setting settings[] = {
		{ "paranoid", .number = &fake->paranoid },
		{ "perfmon", .number = &fake->perfmon },
		{ "admin", .number = &fake->admin },
		{ "lockdown", .number = &fake->lockdown },
		{ "seccomp", .number = &fake->seccomp },
	};
	read_settings(rest, settings, ARRAY_LENGTH(settings));
}

static void read_pmu(struct fake_perf *fake, char *rest, struct fake_pmu pmu)
{
	const struct setting settings[] = {
		{ "name", .word = &pmu.kind },	   { "cpus", .word = &pmu.cpu_spelling },
		{ "type", .number = &pmu.type },   { "general", .number = &pmu.general },
		{ "fixed", .number = &pmu.fixed }, { "taken", .number = &pmu.taken },
		{ "share", .number = &pmu.share }, { "boxes", .number = &pmu.boxes },
	};
	read_settings(rest, settings, ARRAY_LENGTH(settings));
	if (pmu.cpu_spelling && cpu_list_parse(&fake->arena, pmu.cpu_spelling, &pmu.cpus))
		fake_perf_abort("not a list of CPUs", pmu.cpu_spelling);
	if (fake->events)
		fake_perf_abort("a PMU cannot be added while events are open", pmu.kind);
	for (int box = 0; box < pmu.boxes; box++) {
		struct fake_pmu *added =
			allocated(ARENA_PUSH(&fake->arena, fake->pmus, fake->n_pmus));
		*added = pmu;
		added->type += box;
		added->name =
			pmu.boxes == 1
				? pmu.kind
				: allocated(arena_printf(&fake->arena, "%s_%d", pmu.kind, box));
	}
}

static void read_rule(struct fake_perf *fake, char *rest)
{
	struct fake_rule *rule = allocated(ARENA_PUSH(&fake->arena, fake->rules, fake->n_rules));
	const struct setting settings[] = {
		{ "pmu", .word = &rule->pmu },
		{ "config", .number = &rule->config },
		{ "cpu", .number = &rule->cpu },
		{ "thread", .number = &rule->thread },
		{ "rate", .number = &rule->rate },
		{ "kernel", .number = &rule->kernel_rate },
		{ "counters", .number = &rule->counters },
		{ "refuse", .number = &rule->refusal },
	};
	for (size_t i = 1; i < ARRAY_LENGTH(settings); i++)
		*settings[i].number = FAKE_UNSET;
	read_settings(rest, settings, ARRAY_LENGTH(settings));
}

void fake_perf_describe(struct fake_perf *fake, const char *description)
{
	static const struct fake_pmu core = { "cpu",	  .type = 4,	.general = 4,
					      .fixed = 3, .share = 100, .boxes = 1 };
	static const struct fake_pmu uncore = { "uncore_cha", .cpu_spelling = "0", .uncore = true,
						.type = 20,   .general = 4,	   .boxes = 1 };
	char *cursor = allocated(arena_strdup(&fake->arena, description));
	for (char *line; (line = next_line(&cursor));) {
		char *rest;
		const char *statement = strtok_r(line, " \t", &rest);
		if (!statement)
			continue;
		if (strcmp(statement, "machine") == 0)
			read_machine(fake, rest);
		else if (strcmp(statement, "access") == 0)
			read_access(fake, rest);
		else if (strcmp(statement, "core") == 0)
			read_pmu(fake, rest, core);
		else if (strcmp(statement, "uncore") == 0)
			read_pmu(fake, rest, uncore);
		else if (strcmp(statement, "event") == 0)
			read_rule(fake, rest);
		else
			fake_perf_abort("unknown statement", statement);
	}
}

static bool selects(int64_t wanted, int64_t actual)
{
	return wanted == FAKE_UNSET || wanted == actual;
}

static void override(int64_t *value, int64_t later)
{
	if (later != FAKE_UNSET)
		*value = later;
}

struct fake_rule fake_rule_for(const struct fake_perf *fake, const struct fake_event *event)
{
	bool clock =
		event->attr.type == PERF_TYPE_SOFTWARE && event->code <= PERF_COUNT_SW_TASK_CLOCK;
	struct fake_rule merged = { .rate = clock ? 1000000000 : 1000000, .counters = -1 };
	const char *kind = event->pmu ? event->pmu->kind : "software";
	const char *box = event->pmu ? event->pmu->name : kind;
	for (size_t i = 0; i < fake->n_rules; i++) {
		const struct fake_rule *rule = &fake->rules[i];
		if ((rule->pmu && strcmp(rule->pmu, kind) != 0 && strcmp(rule->pmu, box) != 0) ||
		    !selects(rule->config, (int64_t)event->code) ||
		    !selects(rule->cpu, event->cpu) || !selects(rule->thread, event->task))
			continue;
		override(&merged.rate, rule->rate);
		override(&merged.kernel_rate, rule->kernel_rate);
		override(&merged.counters, rule->counters);
		override(&merged.refusal, rule->refusal);
	}
	return merged;
}
