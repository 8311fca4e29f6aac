/* catalog [MODEL]: what the installed index costs, beside parsing the tree that it was made from.
 */
#include "catalog/catalog.h"
#include "catalog/index.h"
#include "timing.h"

enum {
	ROUNDS = 21,
};

/* From no catalogue to the definition of NAME or, if that is NULL, to every metric. */
static double time_start(struct machine *machine, const char *path, const char *name)
{
	double times[ROUNDS];
	for (size_t round = 0; round < ROUNDS; round++) {
		AUTO(catalog) catalog = NULL;
		const struct metric_definition *const *metrics;
		double start = now_ns();
		must(catalog_create(machine,
				    &(struct catalog_options){ .paths = &path, .n_paths = 1 },
				    &catalog));
		must(name ? catalog_find_event(catalog, name, &(struct event_matches){ 0 })
			  : catalog_metrics(catalog, &metrics, &(size_t){ 0 }));
		times[round] = now_ns() - start;
	}
	return median(times, ROUNDS);
}

static double time_look_up(struct catalog *catalog, const struct event_definition *const *events,
			   size_t n)
{
	double times[ROUNDS];
	struct event_matches matches;
	for (size_t round = 0; round < ROUNDS; round++) {
		double start = now_ns();
		for (size_t i = 0; i < n; i++)
			must(catalog_find_event(catalog, events[i]->name, &matches));
		times[round] = (now_ns() - start) / (double)n;
	}
	return median(times, ROUNDS);
}

static void print_start(const char *what, struct machine *machine, const char *tree,
			const char *name)
{
	double indexed = time_start(machine, "default", name),
	       parsed = time_start(machine, tree, name);
	printf("%-32s %8.3f ms; parsing the files %.1f ms, %.0f times as long\n", what,
	       indexed / 1e6, parsed / 1e6, parsed / indexed);
}

int main(int argc, char **argv)
{
	AUTO(machine) machine = NULL;
	AUTO(catalog) catalog = NULL;
	const struct index *index;
	const struct event_definition *const *events;
	size_t n;
	must(machine_create(
		&(struct machine_options){ .model = argc > 1 ? argv[1] : "sapphirerapids" },
		&machine));
	must(catalog_create(machine, &(struct catalog_options){ 0 }, &catalog));
	must(catalog_index(catalog, 0, &index));
	must(catalog_events(catalog, &events, &n));
	if (!index || !index->n_sources || !n || catalog_gap(catalog)) {
		fputs("catalog: no index has this model; run 'make events'\n", stderr);
		return EXIT_FAILURE;
	}

	printf("%-32s %8.0f ns, over %zu names\n", "Look up a name",
	       time_look_up(catalog, events, n), n);
	print_start("From nothing to one definition", machine, index->sources->path,
		    events[n / 2]->name);
	print_start("From nothing to every metric", machine, index->sources->path, NULL);
	return 0;
}
