#include "slice/solve.h"

#include <inttypes.h>

#include "slice/fit.h"
#include "slice/linear.h"

enum {
	SHORTEST_TRIED = 2,
	SAMPLES_FOR_SHORT_BLOCKS = 3000,
};

struct candidate {
	struct slice_map *map;
	struct solve_summary summary;
	bool confirmed; /* nearly all of its sequence by more than one sample */

	bool contradicted; /* so no shorter block can fit either */
	bool refuted; /* at the full length, which leaves no function of the family */
	uint64_t contradicting_address;
};

static void candidate_release(struct candidate *candidate)
{
	slice_map_destroy(candidate->map);
}

static struct solve_summary summarise(const struct slice_map *map,
				      const struct slice_samples *samples)
{
	struct solve_summary summary = { .n_samples = samples->n };
	for (size_t i = 0; i < samples->n; i++) {
		int slice = slice_map_lookup(map, sample_line(samples->items[i]) << LINE_SHIFT);
		summary.n_unplaced += slice == SLICE_UNKNOWN;
		summary.n_wrong +=
			slice != SLICE_UNKNOWN && slice != (int)sample_slice(samples->items[i]);
	}
	return summary;
}

static size_t count_sampled(const struct votes *votes)
{
	size_t n = 0;
	for (size_t i = 0; i < BIT(votes->bits); i++)
		n += votes->own[i].total > 0;
	return n;
}

static struct pmuscope_error *try_length(const struct slice_samples *samples, unsigned bits,
					 struct candidate *best)
{
	AUTO_SEQUENCE_FIT fit = { 0 };
	AUTO(slice_map) map = NULL;
	TRY(sequence_fit(samples, bits, &fit));
	if (!fit.votes)
		return NULL;
	TRY(sequence_fit_to_map(&fit, &map));
	struct solve_summary summary = summarise(map, samples);
	/*
	 * Short pieces of a real sequence are nearly permutations of each other, and the difference
	 * looks like noise. So a short block counts only if very many samples agree without
	 * exception.
	 */
	size_t n_placed = samples->n - summary.n_unplaced;
	bool is_short = bits < MASK_LIMIT || !fit.spans_a_block;
	if (fit.contradicted || summary.n_wrong > n_placed / 10 ||
	    (is_short && fit.votes->margin > 1)) {
		best->contradicted = true;
		best->refuted = !is_short;
		best->contradicting_address =
			fit.contradicted ? fit.contradicting_address : UINT64_MAX;
		return NULL;
	}
	if (is_short && n_placed < count_sampled(fit.votes) + SAMPLES_FOR_SHORT_BLOCKS)
		return NULL;
	const struct votes *votes = fit.votes;
	bool confirmed = votes->n_confirmed >= BIT(bits) - BIT(bits) / 10;
	size_t n_to_beat = best->map ? best->summary.n_unplaced : samples->n;
	if (!confirmed && summary.n_unplaced >= n_to_beat)
		return NULL;
	summary.n_unconfirmed = (votes->n_determined - votes->n_confirmed) >> (bits - map->n_masks);
	slice_map_destroy(best->map);
	*best = (struct candidate){ .map = TAKE(map), .summary = summary, .confirmed = confirmed };
	return NULL;
}

/*
 * The longest block that the samples confirm gives each permutation the most evidence, and hides no
 * near symmetry as noise. A shorter sequence then follows from its exact symmetries.
 */
static struct pmuscope_error *fit_sequence(const struct slice_samples *samples,
					   struct candidate *best)
{
	for (unsigned bits = MASK_LIMIT;
	     bits >= SHORTEST_TRIED && !best->confirmed && !best->contradicted; bits--)
		TRY(try_length(samples, bits, best));
	return NULL;
}

/* A function that is only nearly linear shows in a confirmed sequence, where noise does not. */
static bool agree(const struct slice_map *sequence, const struct slice_map *linear,
		  const struct slice_samples *samples)
{
	for (size_t i = 0; i < samples->n; i++) {
		uint64_t address = sample_line(samples->items[i]) << LINE_SHIFT;
		int a = slice_map_lookup(sequence, address), b = slice_map_lookup(linear, address);
		if (a != b && a != SLICE_UNKNOWN && b != SLICE_UNKNOWN)
			return false;
	}
	return true;
}

static struct pmuscope_error *explain_failure(const struct candidate *failed, size_t n_samples)
{
	if (!failed->refuted)
		return error_new(
			PMUSCOPE_ERROR_BAD_FILE,
			"the %zu samples leave the function undetermined: they fit no function of "
			"XOR masks, or are too few to tell, and a base sequence needs long runs of "
			"neighbouring lines, such as whole 2 MiB pages",
			n_samples);
	AUTO_TEXT cause = { 0 };
	if (failed->contradicting_address == UINT64_MAX)
		text_add(&cause, "more than a tenth of them would be wrong");
	else
		text_printf(&cause, "those from 0x%" PRIx64 " on contradict the others",
			    failed->contradicting_address);
	return error_new(
		PMUSCOPE_ERROR_BAD_FILE,
		"the samples fit no function of XOR masks or of a base sequence: %s. Check "
		"that they come from one socket of one machine, with its true physical "
		"addresses",
		text_string(&cause));
}

struct pmuscope_error *slice_solve(struct slice_samples *samples, struct slice_map **ret,
				   struct solve_summary *summary)
{
	CLEANUP(candidate_release) struct candidate best = { 0 };
	AUTO(slice_map) linear = NULL;
	slice_samples_sort(samples);
	TRY(fit_sequence(samples, &best));
	TRY(linear_fit(samples, &linear));
	if (linear)
		*summary = summarise(linear, samples);
	if (linear && (!best.confirmed || (summary->n_unplaced <= best.summary.n_unplaced &&
					   agree(best.map, linear, samples)))) {
		*ret = TAKE(linear);
		return NULL;
	}
	if (!best.map)
		return explain_failure(&best, samples->n);
	*summary = best.summary;
	*ret = TAKE(best.map);
	return NULL;
}
