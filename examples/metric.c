/* metric [METRICS]: a catalogue's metrics, such as TopdownL1, or formulas of your own. */
#include "check.h"
#include "work.h"

static void warn(void *program, const char *message)
{
	fprintf(stderr, "%s: %s\n", (const char *)program, message);
}

int main(int argc, char **argv)
{
	const char *metrics = argc > 1 ? argv[1] : "ipc=instructions/cycles";
	struct pmuscope_options options = { .size = sizeof(options),
					    .warn = warn,
					    .context = argv[0] };
	struct pmuscope_counters *counters;
	const struct pmuscope_value *const *values;

	check(pmuscope_counters_open(NULL, metrics, PMUSCOPE_SCOPE_THREAD, &options, &counters));
	check(pmuscope_counters_start(counters));
	touch_pages(1000);
	check(pmuscope_counters_stop(counters));
	check(pmuscope_counters_read(counters, &values));

	for (size_t i = 0; values[i]; i++) {
		const struct pmuscope_value *value = values[i];
		printf("%s: %.2f%s (%s)\n", value->name, value->value, value->unit,
		       value->reason ? value->reason : pmuscope_status_name(value->status));
	}
	pmuscope_counters_destroy(counters);
	return 0;
}
