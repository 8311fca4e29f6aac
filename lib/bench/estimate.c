#include "bench/estimate.h"

#include <math.h>
#include <time.h>

#include "bench/verdict.h"

/* Seconds after which a figure need not be precise, need not be stable, and must be given. */
#define PRECISION_SECONDS 0.1
#define STABILITY_SECONDS 1.0
#define LAST_SECONDS 3.0

enum {
	/* Small loops, so that the snippet keeps its place in the instruction caches. */
	CHAIN_COPIES = 100,
	NOP_COPIES = 100,
	GAUGE_ITERATIONS = 64,
	NOP_SIZE = 4,

	/* Where code lies can cost it a few cycles, so no one address may decide the figure. */
	ROUNDS_IN_ONE_PLACE = 8,
	FIRST_VERDICT = 8,
	MANY_ROUNDS = 24,
	ROUND_LIMIT = 1 << 16,
};

struct estimator {
	struct stopwatch *watch;
	struct timed_pair chain, nops;
	struct text nop;
	struct arena arena;
	struct round *rounds;
	size_t n_rounds;
};

static void estimator_release(struct estimator *estimator)
{
	timed_pair_release(&estimator->chain);
	timed_pair_release(&estimator->nops);
	text_release(&estimator->nop);
	arena_release(&estimator->arena);
}

static struct pmuscope_error *load_gauges(struct estimator *estimator)
{
	const struct isa *isa = estimator->watch->sandbox->isa;
	struct bench_settings gauge = {
		.parts[PART_CODE] = { "the chain", isa->chain_link, isa->chain_link_size },
		.unroll_count = CHAIN_COPIES,
		.loop_count = GAUGE_ITERATIONS,
		.warm_up_count = 1,
		.n_measurements = 3,
		.aggregate = AGGREGATE_MINIMUM,
	};
	TRY(stopwatch_load(estimator->watch, &gauge, &estimator->chain));

	isa->nop(&estimator->nop, NOP_SIZE);
	TRY_ALLOC(!estimator->nop.failed);
	gauge.parts[PART_CODE] = (struct snippet){ "the NOPs", estimator->nop.data, NOP_SIZE };
	gauge.unroll_count = NOP_COPIES;
	gauge.aggregate = AGGREGATE_MAXIMUM;
	return stopwatch_load(estimator->watch, &gauge, &estimator->nops);
}

static bool is_even(struct figure ticks, double step)
{
	return ticks.high - ticks.low <= 0.02 * ticks.value + 2.2 * step;
}

/* The NOPs are timed with their overhead, so that no disturbance can make them look faster. */
static struct gauge read_gauge(struct estimator *estimator)
{
	struct figure chain = stopwatch_time(estimator->watch, &estimator->chain);
	struct figure nops = stopwatch_time_series(estimator->watch, &estimator->nops, SERIES_MAIN);
	return (struct gauge){
		.ticks_per_cycle = chain.value / (CHAIN_COPIES * GAUGE_ITERATIONS),
		.ticks_per_nop = nops.value / (2 * NOP_COPIES * GAUGE_ITERATIONS),
		.even = is_even(chain, estimator->watch->step) &&
			is_even(nops, estimator->watch->step),
	};
}

/* A little more than the cycles that a NOP needs on an unshared core, from the core's width. */
static double slowest_nop(const struct cpu_identity *cpu)
{
	if (cpu->design >= DESIGN_SANDY_BRIDGE && cpu->design <= DESIGN_SKYLAKE)
		return 0.31; /* 4 in a cycle */
	if (cpu->design == DESIGN_ICE_LAKE)
		return 0.28; /* 5, or 4 from the decoders */
	if (cpu->design == DESIGN_GOLDEN_COVE)
		return 0.24; /* 6, or 5 on the small cores beside it */
	if (cpu->design == DESIGN_AMD_ZEN || cpu->design == DESIGN_AMD_ZEN4)
		return cpu->family >= 0x19 ? 0.19 : 0.25; /* 6 or more from Zen 3 on, 5 before */
	return 0;
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static struct pmuscope_error *run_rounds(struct estimator *estimator, struct timed_pair *snippet,
					 const struct criteria *criteria, struct verdict *verdict)
{
	double start = now();
	struct gauge gauge = read_gauge(estimator);
	for (size_t next_verdict = FIRST_VERDICT;;) {
		struct round *round =
			ARENA_PUSH(&estimator->arena, estimator->rounds, estimator->n_rounds);
		TRY_ALLOC(round);
		if (estimator->n_rounds % ROUNDS_IN_ONE_PLACE == 0)
			TRY(stopwatch_move(estimator->watch, snippet));
		round->before = gauge;
		round->ticks = stopwatch_time(estimator->watch, snippet);
		round->descheduled = snippet->descheduled;
		round->after = gauge = read_gauge(estimator);

		size_t n = estimator->n_rounds;
		double seconds = now() - start;
		/* A busy neighbour may well leave, but code that varies goes on varying. */
		bool worth_waiting = n < FIRST_VERDICT || verdict->doubt == DOUBT_SHARED_CORE;
		bool last = n == ROUND_LIMIT ||
			    seconds > (worth_waiting ? LAST_SECONDS : STABILITY_SECONDS);
		if (n < next_verdict && !last)
			continue;
		next_verdict = n + n / 8;
		TRY(judge_rounds(estimator->rounds, n, criteria, verdict));
		bool well_founded =
			verdict->n_agreeing >= MANY_ROUNDS || verdict->n_agreeing > n * 2 / 3;
		bool precise_enough =
			verdict->precise || (seconds > PRECISION_SECONDS && well_founded);
		if (last || (verdict->doubt == DOUBT_NONE && precise_enough))
			return NULL;
	}
}

static void explain(const struct verdict *verdict, double factor, struct bench_value *value)
{
	static const char *const doubts[] = {
		[DOUBT_DESCHEDULED] = ALWAYS_DESCHEDULED,
		[DOUBT_SHARED_CORE] =
			"another hardware thread kept the core busy; try another -cpu",
		[DOUBT_FEW_ROUNDS] = "too few measurements ran undisturbed; shorten the code",
		[DOUBT_SCATTERED] = "the measurements disagree",
	};
	if (verdict->doubt == DOUBT_NONE)
		value_explain(value, "estimated from the clock (standard error %.3f)",
			      verdict->standard_error * factor);
	else
		value_explain(value,
			      "estimated from the clock, and not stable (the middle half lies from "
			      "%.2f to %.2f): %s",
			      verdict->lower_quartile * factor, verdict->upper_quartile * factor,
			      doubts[verdict->doubt]);
}

struct pmuscope_error *estimate_cycles(struct stopwatch *watch, struct timed_pair *snippet,
				       const struct cpu_identity *cpu, struct bench_value *ret)
{
	const struct bench_settings *settings = watch->sandbox->settings;
	CLEANUP(estimator_release) struct estimator estimator = { .watch = watch };
	TRY(load_gauges(&estimator));
	struct criteria criteria = {
		.step = watch->step,
		.n_measurements = (double)settings->n_measurements,
		.repetitions = series_repetitions(settings),
		.slowest_nop = slowest_nop(cpu),
	};
	struct verdict verdict = { 0 };
	TRY(run_rounds(&estimator, snippet, &criteria, &verdict));
	report_warning(settings->trace,
		       "the clock advances by %g ticks; a cycle took %.4f; %zu of %zu rounds were "
		       "undisturbed and agreed",
		       watch->step, estimator.rounds[estimator.n_rounds - 1].after.ticks_per_cycle,
		       verdict.n_agreeing, estimator.n_rounds);

	if (isnan(verdict.cycles.value)) {
		ret->status = COUNT_NOT_COUNTED;
		value_explain(ret, "the clock is too coarse to time code with");
		return NULL;
	}
	ret->status = COUNT_ESTIMATED;
	ret->figure = figure_scaled(verdict.cycles, series_factor(settings));
	ret->unstable = verdict.doubt != DOUBT_NONE;
	explain(&verdict, series_factor(settings), ret);
	return NULL;
}
