#include "bench/estimate.h"

struct pmuscope_error *estimate_cycles(struct stopwatch *watch, struct timed_pair *snippet,
				       struct bench_value *ret)
{
	const struct isa *isa = watch->sandbox->isa;
	struct bench_settings chain = { .unroll_count = 100, .loop_count = 40, .warm_up_count = 1, .n_measurements = 4, .aggregate = AGGREGATE_MINIMUM };
	chain.parts[PART_CODE] = (struct snippet){ "", isa->chain_link, isa->chain_link_size };
	AUTO_TIMED_PAIR a = { 0 };
	AUTO_TIMED_PAIR m = { 0 };
	AUTO_TIMED_PAIR p = { 0 };
	TRY(stopwatch_load(watch, &chain, &a));
	chain.unroll_count = 32;
	chain.parts[PART_CODE] = (struct snippet){ "", "\x48\x0f\xaf\xc0", 4 };
	TRY(stopwatch_load(watch, &chain, &m));
	chain.unroll_count = 200;
	chain.parts[PART_CODE] = (struct snippet){ "", "\x90", 1 };
	TRY(stopwatch_load(watch, &chain, &p));
	for (int i = 0; i < 3000; i++) {
		double ta = stopwatch_time(watch, &a).value / 4000, tm = stopwatch_time(watch, &m).value / 3840, tp = stopwatch_time(watch, &p).value / 8000;
		double s = stopwatch_time(watch, snippet).value * series_factor(watch->sandbox->settings);
		report_warning(watch->sandbox->settings->trace, "R %g %.4f %.4f %.4f %.4f", watch->step, ta, tm, tp, s);
	}
	ret->status = COUNT_ESTIMATED;
	return NULL;
}
