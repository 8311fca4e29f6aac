/* region [EVENTS]: counts a stretch of this program. */
#include <inttypes.h>

#include "check.h"
#include "work.h"

int main(int argc, char **argv)
{
	const char *events = argc > 1 ? argv[1] : "page-faults,instructions";
	struct pmuscope_counters *counters;
	const struct pmuscope_value *const *values;

	check(pmuscope_counters_open(events, NULL, PMUSCOPE_SCOPE_THREAD, NULL, &counters));
	check(pmuscope_counters_start(counters));
	touch_pages(1000);
	check(pmuscope_counters_stop(counters));
	check(pmuscope_counters_read(counters, &values));

	for (size_t i = 0; values[i]; i++) {
		const struct pmuscope_value *value = values[i];
		if (value->status < PMUSCOPE_NOT_COUNTED)
			printf("%s: %" PRIu64 " (%s)\n", value->name, value->count,
			       pmuscope_status_name(value->status));
		else
			printf("%s: %s\n", value->name, value->reason);
	}
	pmuscope_counters_destroy(counters);
	return 0;
}
