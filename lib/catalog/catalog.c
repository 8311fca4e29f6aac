#include "catalog/catalog.h"

#include "base/text.h"
#include "catalog/built_in.h"

struct catalog {
	struct machine *machine;
	const struct reporter *reporter;
	struct arena arena;
	struct definition_set set;
	bool loaded;
};

struct pmuscope_error *catalog_create(struct machine *machine,
				      const struct catalog_options *options, struct catalog **ret)
{
	TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
	(*ret)->machine = machine;
	(*ret)->reporter = options->reporter;
	return NULL;
}

void catalog_destroy(struct catalog *catalog)
{
	if (catalog)
		arena_release(&catalog->arena);
	free(catalog);
}

struct machine *catalog_machine(const struct catalog *catalog)
{
	return catalog->machine;
}
const struct reporter *catalog_reporter(const struct catalog *catalog)
{
	return catalog->reporter;
}

static struct pmuscope_error *load(struct catalog *catalog)
{
	if (!catalog->loaded)
		TRY(built_in_events(machine_identity(catalog->machine), &catalog->arena,
				    &catalog->set));
	catalog->loaded = true;
	return NULL;
}

struct pmuscope_error *catalog_find_event(struct catalog *catalog, const char *name,
					  struct event_matches *ret)
{
	TRY(load(catalog));
	ret->n = 0;
	for (size_t i = 0; i < catalog->set.n_events && !ret->n; i++) {
		const struct event_definition *event = &catalog->set.events[i];
		if (equal_ignoring_case(event->name, name) ||
		    (event->alias && equal_ignoring_case(event->alias, name)))
			ret->found[ret->n++] = event;
	}
	return NULL;
}

struct pmuscope_error *catalog_events(struct catalog *catalog,
				      const struct event_definition *const **ret, size_t *n_ret)
{
	TRY(load(catalog));
	const struct event_definition **all =
		ARENA_NEW(&catalog->arena, const struct event_definition *, catalog->set.n_events);
	TRY_ALLOC(all);
	for (size_t i = 0; i < catalog->set.n_events; i++)
		all[i] = &catalog->set.events[i];
	*ret = all;
	*n_ret = catalog->set.n_events;
	return NULL;
}

void catalog_file_events(UNUSED const struct catalog *catalog,
			 const struct event_definition *const **ret, size_t *n_ret)
{
	*ret = NULL;
	*n_ret = 0;
}
struct pmuscope_error *catalog_metrics(UNUSED struct catalog *catalog,
				       const struct metric_definition *const **ret, size_t *n_ret)
{
	*ret = NULL;
	*n_ret = 0;
	return NULL;
}
struct pmuscope_error *catalog_metric_groups(UNUSED struct catalog *catalog,
					     const struct metric_group_definition *const **ret,
					     size_t *n_ret)
{
	*ret = NULL;
	*n_ret = 0;
	return NULL;
}
struct pmuscope_error *catalog_unit_counters(UNUSED struct catalog *catalog, UNUSED const char *pmu,
					     const struct unit_counters **ret)
{
	*ret = NULL;
	return NULL;
}
const char *catalog_gap(UNUSED struct catalog *catalog)
{
	return "only the built-in events are known";
}
