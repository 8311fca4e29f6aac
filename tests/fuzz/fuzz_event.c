/* Lists of events, as -e takes them, on a hybrid part with the built-in events. */
#include <string.h>

#include "event/event.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(machine) machine = NULL;
	AUTO(catalog) catalog = NULL;
	struct machine_options described = { .model = "alderlake" };
	const char *events = "[{\"EventName\": \"A.B\", \"EventCode\": \"1\", \"UMask\": \"2\"},"
			     " {\"EventName\": \"A.C\", \"EventCode\": \"1\", \"UMask\": \"4\"}]";
	const char *path = fuzz_file((const uint8_t *)events, strlen(events));
	struct catalog_options sources = { .paths = &path, .n_paths = 1 };
	if (!fuzz_succeeded(machine_create(&described, &machine)) ||
	    !fuzz_succeeded(catalog_create(machine, &sources, &catalog)))
		abort();

	AUTO_EVENT_LIST list = { .catalog = catalog };
	AUTO_FREE char *spelling = strndup((const char *)data, size);
	if (!spelling || !fuzz_succeeded(event_list_parse(&list, trim(spelling))))
		return 0;
	for (size_t i = 0; i < list.n_events; i++) {
		AUTO_TEXT for_perf = { 0 };
		struct perf_event_attr attr;
		event_to_attr(&list.events[i], NULL, &attr);
		fuzz_succeeded(event_describe_for_perf(&list.events[i], &for_perf));
	}
	return 0;
}
