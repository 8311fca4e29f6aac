/* encode EVENTS [MODEL]: from a name to the attribute of perf_event_open(2). */
#include <linux/perf_event.h>

#include "check.h"

int main(int argc, char **argv)
{
	struct pmuscope_options options = { .size = sizeof(options) };
	options.model = argc > 2 ? argv[2] : NULL;
	struct pmuscope_encoder *encoder;
	check(pmuscope_encoder_open(&options, &encoder));

	const struct pmuscope_encoding *const *encodings;
	check(pmuscope_encode(encoder, argc > 1 ? argv[1] : "instructions",
			      sizeof(struct perf_event_attr), &encodings));

	/* There is one for each type of core, or for each box of an uncore unit. */
	for (size_t i = 0; encodings[i]; i++) {
		struct perf_event_attr attr = *encodings[i]->attr;
		printf("%s on %s: type=%u config=%#llx config1=%#llx\n", encodings[i]->name,
		       encodings[i]->pmu, attr.type, attr.config, attr.config1);
	}
	pmuscope_encoder_destroy(encoder);
	return 0;
}
