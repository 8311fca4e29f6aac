/* threads [FILE]: named regions in four threads, saved for `pmuscope report FILE`. */
#include <pthread.h>

#include "check.h"
#include "work.h"

enum {
	N_THREADS = 4
};

static void *solve(void *regions)
{
	check(pmuscope_regions_begin(regions, "solve"));
	touch_pages(500);
	for (int i = 0; i < 10; i++) {
		check(pmuscope_regions_begin(regions, "step"));
		touch_pages(100);
		check(pmuscope_regions_end(regions, "step"));
	}
	check(pmuscope_regions_end(regions, "solve"));
	return NULL;
}

int main(int argc, char **argv)
{
	struct pmuscope_regions *regions;
	check(pmuscope_regions_open("task-clock,page-faults", NULL, NULL, &regions));

	pthread_t threads[N_THREADS];
	for (int i = 0; i < N_THREADS; i++) {
		if (pthread_create(&threads[i], NULL, solve, regions) != 0)
			abort();
	}
	for (int i = 0; i < N_THREADS; i++)
		pthread_join(threads[i], NULL);

	const char *path = argc > 1 ? argv[1] : "regions.json";
	check(pmuscope_regions_write(regions, path, PMUSCOPE_BY_REGION));
	pmuscope_regions_destroy(regions);
	return 0;
}
