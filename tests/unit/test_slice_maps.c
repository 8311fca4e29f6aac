/* Measuring, solving and applying slice maps. Maps are compared by their answers alone. */
#include "support.h"

#include <stdio.h>
#include <string.h>

#include "fake/slice_cache.h"
#include "slice/map_file.h"
#include "slice/measure.h"

enum {
	PAGE_SHIFT = 21,
	N_PAGES = 64,
	PROBE_BUDGET = 100000,
};

static const char *const tables[] = { "ICX_40", "SKX_14", "SKX_16", "SKX_20",
				      "SKX_24", "SKX_28", "SPR_60" };

struct fake_machine {
	struct fake_cache cache;
	uint64_t pages[N_PAGES];
	size_t n_boxes; /* 0: one for each slice */
	size_t stop_after; /* probes; 0: never */
	bool deaf;
};

static struct fake_machine machine;

static uint64_t random_address(uint64_t *seed)
{
	return next_random(seed) >> (64 - FAKE_ADDRESS_BITS);
}

static void choose_pages(uint64_t seed)
{
	for (size_t i = 0; i < N_PAGES; i++)
		machine.pages[i] = random_address(&seed) >> PAGE_SHIFT << PAGE_SHIFT;
}

static struct fake_hash *new_machine(uint64_t seed)
{
	machine = (struct fake_machine){ .cache = { .seed = seed, .misleading_per_mille = 10 } };
	choose_pages(seed);
	return &machine.cache.hash;
}

static void load_table(const char *name, uint64_t seed)
{
	require(fake_hash_load(new_machine(seed), reference_path("vendor/slice-maps"), name));
}

static struct pmuscope_error *flush(UNUSED void *self, size_t page, unsigned line, unsigned times)
{
	if (!machine.deaf)
		fake_cache_flush(&machine.cache, machine.pages[page] + 64 * (uint64_t)line, times);
	return NULL;
}

static struct pmuscope_error *read_boxes(UNUSED void *self, uint64_t *counts)
{
	memcpy(counts, machine.cache.lookups, sizeof(machine.cache.lookups));
	if (machine.stop_after && machine.cache.n_probes >= machine.stop_after)
		return error_new(PMUSCOPE_ERROR_SYSTEM, "stopped");
	return NULL;
}

static struct pmuscope_error *measure(struct slice_samples *samples, struct slice_map **ret,
				      struct measure_summary *summary)
{
	struct slice_hardware hardware = {
		.pages = machine.pages,
		.n_pages = N_PAGES,
		.n_boxes = machine.n_boxes ? machine.n_boxes : machine.cache.hash.n_slices,
		.flush = flush,
		.read_boxes = read_boxes,
	};
	return slice_measure(&hardware, samples, &(struct measure_options){ 0 }, ret, summary);
}

static void assert_exact(const struct slice_map *map)
{
	uint64_t seed = 99;
	size_t n_wrong = 0;
	for (int i = 0; i < 1000000; i++) {
		uint64_t address = random_address(&seed);
		n_wrong += slice_map_lookup(map, address) !=
			   (int)fake_hash_slice(&machine.cache.hash, address);
	}
	assert_int_equal(n_wrong, 0);
	assert_int_equal(slice_map_lookup(map, BIT(FAKE_ADDRESS_BITS)), SLICE_UNKNOWN);
}

static void assert_measures_exactly(struct slice_samples *samples)
{
	AUTO(slice_map) map = NULL;
	struct measure_summary summary;
	assert_ok(measure(samples, &map, &summary));
	assert_exact(map);
	assert_in_range(machine.cache.n_probes, 1, PROBE_BUDGET);
	assert_int_equal(summary.n_checked, 2000);
	assert_in_range(summary.n_agreeing, machine.cache.same_lines_mislead ? 1950 : 1995, 2000);
	print_message("%u slices, %u entries: %zu probes\n", map->n_slices, 1u << map->n_masks,
		      machine.cache.n_probes);
}

static void measure_afresh(void)
{
	AUTO_SLICE_SAMPLES samples = { 0 };
	assert_measures_exactly(&samples);
}

static void each_real_table_is_measured(UNUSED void **state)
{
	for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
		load_table(tables[i], i + 1);
		machine.cache.same_lines_mislead = i % 3 == 1;
		measure_afresh();
	}
}

static void published_functions_are_measured_and_known_by_name(UNUSED void **state)
{
	for (unsigned n_slices = 2; n_slices <= 8; n_slices *= 2) {
		AUTO(slice_map) named = NULL;
		char name[16];
		fake_hash_published(new_machine(n_slices), n_slices);
		measure_afresh();
		snprintf(name, sizeof(name), "intel-%u", n_slices);
		assert_ok(slice_map_open(name, NULL, &named));
		assert_exact(named);
	}
}

static void random_functions_are_measured(UNUSED void **state)
{
	for (uint64_t seed = 0; seed < 9; seed++) {
		fake_hash_random(new_machine(seed), seed);
		measure_afresh();
	}
}

static void measuring_resumes_on_the_same_pages_or_on_others(UNUSED void **state)
{
	static const size_t stops[] = { 9000, 9000, 34000 };
	for (size_t i = 0; i < ARRAY_LENGTH(stops); i++) {
		AUTO_SLICE_SAMPLES samples = { 0 };
		AUTO(slice_map) map = NULL;
		struct measure_summary summary;
		fake_hash_random(new_machine(5), 8);
		machine.stop_after = stops[i];
		assert_fails_with(measure(&samples, &map, &summary), "stopped");
		machine.stop_after = 0;
		if (i > 0)
			choose_pages(77);
		assert_measures_exactly(&samples);
		assert_in_range(machine.cache.n_probes, 0, i == 1 ? 85000 : 76000);
	}
}

static void silent_boxes_and_an_unseen_slice_are_told_apart(UNUSED void **state)
{
	AUTO_SLICE_SAMPLES samples = { 0 };
	AUTO(slice_map) map = NULL;
	struct measure_summary summary;
	fake_hash_published(new_machine(1), 8);
	machine.n_boxes = 7;
	machine.cache.misleading_per_mille = 0;
	assert_fails_with(measure(&samples, &map, &summary), "an unseen slice");
	machine.deaf = true;
	assert_fails_with(measure(&samples, &map, &summary), "no counters respond");
}

static void add_lines(struct slice_samples *samples, uint64_t address, size_t n_lines,
		      unsigned wrong_per_mille)
{
	const struct fake_hash *hash = &machine.cache.hash;
	uint64_t *seed = &machine.cache.seed;
	for (size_t i = 0; i < n_lines; i++, address += 64) {
		uint64_t slice = fake_hash_slice(hash, address);
		if (next_random(seed) % 1000 < wrong_per_mille)
			slice = (slice + 1 + next_random(seed) % (hash->n_slices - 1)) %
				hash->n_slices;
		assert_ok(slice_samples_add(samples, address, (unsigned)slice));
	}
}

static struct slice_map *solve(struct slice_samples *samples)
{
	struct slice_map *map = NULL;
	struct solve_summary summary;
	assert_ok(slice_solve(samples, &map, &summary));
	return map;
}

static void solve_thirty_pages(void)
{
	AUTO_SLICE_SAMPLES samples = { 0 };
	for (size_t i = 0; i < 30; i++)
		add_lines(&samples, machine.pages[i], PAGE_LINES, 5);
	AUTO(slice_map) map = solve(&samples);
	assert_exact(map);
	assert_int_equal(map->n_masks, machine.cache.hash.bits);
}

static void noisy_pages_give_each_real_table_at_its_shortest(UNUSED void **state)
{
	for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
		load_table(tables[i], i + 20);
		solve_thirty_pages();
	}
}

static void noisy_pages_give_random_functions_at_their_shortest(UNUSED void **state)
{
	for (uint64_t seed = 11; seed < 18; seed += 2) {
		fake_hash_random(new_machine(seed), seed);
		solve_thirty_pages();
	}
}

static void scattered_samples_give_xor_masks(UNUSED void **state)
{
	AUTO_SLICE_SAMPLES samples = { 0 };
	uint64_t seed = 3;
	unsigned inverted;
	fake_hash_published(new_machine(1), 8);
	for (int i = 0; i < 500; i++)
		add_lines(&samples, random_address(&seed), 1, 20);
	AUTO(slice_map) map = solve(&samples);
	assert_exact(map);
	assert_true(slice_map_is_linear(map, &inverted) && !inverted);
	assert_int_equal(map->masks[2], 0x3cccc93100);
}

/* Returns how many of a sample of the lines of the first pages have an answer. */
static size_t assert_never_wrong(struct slice_samples *samples)
{
	AUTO(slice_map) map = NULL;
	struct solve_summary summary;
	AUTO(pmuscope_error) failure = slice_solve(samples, &map, &summary);
	size_t n_answered = 0;
	uint64_t seed = 5;
	if (failure) {
		assert_non_null(strstr(pmuscope_error_message(failure), "undetermined"));
		return 0;
	}
	for (size_t i = 0; i < 200000; i++) {
		uint64_t address = random_address(&seed);
		if (i % 2)
			address = machine.pages[i / 2 % 4] + address % BIT(PAGE_SHIFT);
		int slice = slice_map_lookup(map, address);
		if (slice != SLICE_UNKNOWN)
			assert_int_equal(slice, fake_hash_slice(&machine.cache.hash, address));
		n_answered += i % 2 && slice != SLICE_UNKNOWN;
	}
	return n_answered;
}

static void thin_data_gives_unknown_and_never_a_guess(UNUSED void **state)
{
	for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
		AUTO_SLICE_SAMPLES samples = { 0 };
		uint64_t seed = i;
		load_table(tables[i], i + 40);
		add_lines(&samples, machine.pages[0], PAGE_LINES, 5);
		assert_in_range(assert_never_wrong(&samples), 24000, 25000);
		add_lines(&samples, machine.pages[1], PAGE_LINES, 5);
		add_lines(&samples, machine.pages[2], PAGE_LINES, 5);
		assert_in_range(assert_never_wrong(&samples), 74900, 75000);

		/* A few random lines cannot tell near symmetries apart. */
		samples.n = 0;
		add_lines(&samples, machine.pages[0], PAGE_LINES, 0);
		for (size_t j = 0; j < 40 * 12; j++)
			add_lines(&samples, machine.pages[j / 12] + next_random(&seed) % BIT(20), 1,
				  0);
		assert_in_range(assert_never_wrong(&samples), 25000, 100000);

		/* Small pages may be shorter than the sequence. */
		for (size_t n_lines = 1; n_lines <= 4096; n_lines *= 8) {
			samples.n = 0;
			for (size_t j = 0; j < 60; j++)
				add_lines(&samples, random_address(&seed) & -(64 * n_lines),
					  n_lines, 0);
			assert_never_wrong(&samples);
		}
	}
}

static void data_of_another_kind_is_refused(UNUSED void **state)
{
	AUTO_SLICE_SAMPLES samples = { 0 };
	AUTO(slice_map) map = NULL;
	struct solve_summary summary;
	fake_hash_random(new_machine(1), 4);
	add_lines(&samples, machine.pages[0], PAGE_LINES, 1000);
	add_lines(&samples, machine.pages[1], PAGE_LINES, 1000);
	assert_fails_with(slice_solve(&samples, &map, &summary), "fit no function");

	/* Every page is a permutation, but one is filed under the address of another. */
	samples.n = 0;
	for (size_t i = 0; i < 30; i++)
		add_lines(&samples, machine.pages[i], PAGE_LINES, 0);
	for (size_t i = 0; i < PAGE_LINES; i++)
		samples.items[i] ^= BIT(PAGE_SHIFT - LINE_SHIFT + 8) * 0x1234;
	assert_fails_with(slice_solve(&samples, &map, &summary), "fit no function");
}

static void shares_equal_a_count_line_by_line(UNUSED void **state)
{
	AUTO_SLICE_SAMPLES samples = { 0 };
	fake_hash_random(new_machine(1), 3);
	add_lines(&samples, BIT(24), PAGE_LINES, 0);
	add_lines(&samples, BIT(24) + BIT(23), PAGE_LINES, 0);
	AUTO(slice_map) map = solve(&samples);
	uint64_t seed = 1;
	for (int round = 0; round < 20; round++) {
		uint64_t first = BIT(23) + next_random(&seed) % BIT(24);
		uint64_t last = first + next_random(&seed) % BIT(5 + round);
		struct slice_shares shares, expected = { 0 };
		for (uint64_t line = first / 64; line <= last / 64; line++, expected.total++) {
			if (line / PAGE_LINES == 8 || line / PAGE_LINES == 12)
				expected.lines[fake_hash_slice(&machine.cache.hash, line * 64)]++;
			else
				expected.unknown++;
		}
		slice_map_shares(map, first, last, &shares);
		assert_memory_equal(&shares, &expected, sizeof(shares));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_real_table_is_measured),
		cmocka_unit_test(published_functions_are_measured_and_known_by_name),
		cmocka_unit_test(random_functions_are_measured),
		cmocka_unit_test(measuring_resumes_on_the_same_pages_or_on_others),
		cmocka_unit_test(silent_boxes_and_an_unseen_slice_are_told_apart),
		cmocka_unit_test(noisy_pages_give_each_real_table_at_its_shortest),
		cmocka_unit_test(noisy_pages_give_random_functions_at_their_shortest),
		cmocka_unit_test(scattered_samples_give_xor_masks),
		cmocka_unit_test(thin_data_gives_unknown_and_never_a_guess),
		cmocka_unit_test(data_of_another_kind_is_refused),
		cmocka_unit_test(shares_equal_a_count_line_by_line),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
