/* What to tell someone whose name for an event or a PMU is not known. */
#include <string.h>

#include "event/nearest.h"
#include "event/spelling.h"

static bool is_named(const struct targets *named, const struct pmu *pmu)
{
	for (size_t i = 0; named && i < named->n; i++) {
		if (named->items[i].pmu == pmu)
			return true;
	}
	return !named;
}

struct pmuscope_error *spelling_unknown_event(const struct resolver *resolver, const char *name,
					      const char *tracefs_problem)
{
	struct catalog *catalog = resolver->list->catalog;
	AUTO_ARENA scratch = { 0 };
	struct event_name *names;
	size_t n_names;
	TRY(event_names(catalog, strchr(name, ':'), &scratch, &names, &n_names));

	/* A typo in the name should be found whatever suffixes follow it. */
	char *stem = arena_strndup(&scratch, name, strcspn(name, ":"));
	TRY_ALLOC(stem);
	struct nearest_names nearest = { .typed = name }, nearest_to_stem = { .typed = stem };
	for (size_t i = 0; i < n_names; i++) {
		if (!is_named(resolver->named, names[i].pmu)) {
			if (equal_ignoring_case(names[i].name, name))
				return error_new(PMUSCOPE_ERROR_UNKNOWN_NAME,
						 "unknown event '%s': '%s' is an event of %s",
						 resolver->typed, name, names[i].pmu->name);
			continue;
		}
		nearest_names_offer(&nearest, names[i].name);
		if (strchr(name, ':'))
			nearest_names_offer(&nearest_to_stem, names[i].name);
	}

	AUTO_TEXT advice = { 0 };
	nearest_names_describe(nearest.n ? &nearest : &nearest_to_stem, &advice);
	const char *gap = catalog_gap(catalog);
	if (!advice.length && tracefs_problem)
		text_printf(&advice, "; if it is a tracepoint: %s", tracefs_problem);
	else if (gap && (!advice.length || strpbrk(name, "._")))
		text_printf(&advice, "%s%s", advice.length ? " Also, " : "; ", gap);
	else if (!advice.length)
		text_add(&advice, "; 'pmuscope list WORD' searches names and descriptions");
	return error_new(PMUSCOPE_ERROR_UNKNOWN_NAME, "unknown event%s '%s'%s",
			 resolver->named ? " or term" : "", name, text_string(&advice));
}

struct pmuscope_error *spelling_unknown_pmu(const struct resolver *resolver, const char *name)
{
	const struct pmu *const *pmus;
	size_t n_pmus;
	TRY(machine_pmus(catalog_machine(resolver->list->catalog), &pmus, &n_pmus));
	AUTO_TEXT known = { 0 };
	for (size_t i = 0; i < n_pmus; i++) {
		text_printf(&known, "%s%s", i ? ", " : "", pmus[i]->name);
		if (pmus[i]->n_boxes > 1)
			text_printf(&known, " (%zu boxes)", pmus[i]->n_boxes);
	}
	return error_new(PMUSCOPE_ERROR_UNKNOWN_NAME,
			 "'%s' in '%s' is neither a PMU nor an event; the PMUs here are %s", name,
			 resolver->typed, text_string(&known));
}
