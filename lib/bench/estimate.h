/* Core cycles without a counter for them. */
#pragma once

#include "bench/stopwatch.h"

/* Times SNIPPET in turn with a chain of known length, until the ratio of the two is stable. */
struct pmuscope_error *estimate_cycles(struct stopwatch *watch, struct timed_pair *snippet,
				       struct machine *machine, struct bench_value *ret);
