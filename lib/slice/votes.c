#include "slice/votes.h"

#include <string.h>

enum {
	/* Near symmetries differ in as few as 0.4% of entries: this many show 16 differences. */
	ENOUGH_TO_TELL_SYMMETRIES = 4000,
	/* A few wrong entries must not hide a true symmetry. */
	ENTRIES_FOR_EACH_STRAY = 1000,
};

struct votes *votes_create(unsigned bits, unsigned n_slices)
{
	AUTO(votes) votes = calloc(1, sizeof(*votes));
	if (!votes || !(votes->counts = calloc((size_t)n_slices << bits, sizeof(*votes->counts))))
		return NULL;
	votes->bits = bits;
	votes->n_slices = n_slices;
	return TAKE(votes);
}

void votes_destroy(struct votes *votes)
{
	if (votes)
		free(votes->counts);
	free(votes);
}

static size_t length_of(const struct votes *votes)
{
	return (size_t)1 << votes->bits;
}

void votes_clear(struct votes *votes)
{
	memset(votes->counts, 0, length_of(votes) * votes->n_slices * sizeof(*votes->counts));
}

void votes_add(struct votes *votes, const uint64_t *samples, size_t n_samples, uint64_t permutation)
{
	for (size_t i = 0; i < n_samples; i++) {
		size_t entry = (sample_line(samples[i]) ^ permutation) & low_bits(votes->bits);
		votes->counts[entry * votes->n_slices + sample_slice(samples[i])]++;
	}
}

static struct verdict judge(const struct votes *votes, size_t entry)
{
	const uint32_t *counts = votes->counts + entry * votes->n_slices;
	struct verdict verdict = { .winner = SLICE_UNKNOWN };
	uint32_t runner_up = 0;
	for (unsigned slice = 0; slice < votes->n_slices; slice++) {
		if (!counts[slice])
			continue;
		verdict.total += counts[slice];
		if (counts[slice] > verdict.votes) {
			runner_up = verdict.votes;
			verdict.votes = counts[slice];
			verdict.winner = (int16_t)slice;
		} else if (counts[slice] > runner_up) {
			runner_up = counts[slice];
		}
	}
	verdict.lead = verdict.votes - runner_up;
	return verdict;
}

/* A runner-up with a quarter of many votes is no noise: the entry stands for two. */
static bool is_decided(const struct verdict *verdict, unsigned margin)
{
	uint32_t runner_up = verdict->votes - verdict->lead;
	return verdict->lead >= margin && (runner_up <= 2 || runner_up <= verdict->total / 4);
}

static void decide(struct votes *votes, const struct verdict *verdicts, unsigned margin)
{
	votes->n_determined = votes->n_confirmed = 0;
	for (size_t i = 0; i < length_of(votes); i++) {
		bool decided = is_decided(&verdicts[i], margin);
		votes->sequence[i] = (int16_t)(decided ? verdicts[i].winner : SLICE_UNKNOWN);
		votes->n_determined += decided;
		votes->n_confirmed += decided && verdicts[i].lead > 1;
	}
}

void votes_guess(struct votes *votes)
{
	for (size_t i = 0; i < length_of(votes); i++)
		votes->own[i] = judge(votes, i);
	decide(votes, votes->own, 1);
}

unsigned votes_margin(size_t n_wrong, size_t n_samples)
{
	if (!n_wrong)
		return 1;
	double rate = (double)n_wrong / (double)n_samples, doubt = rate * rate;
	unsigned margin = 2;
	for (; doubt > 2e-4 && margin < 6; margin++)
		doubt *= rate;
	return margin;
}

static unsigned margin_for_noise(const struct votes *votes)
{
	size_t n_dissenting = 0, n_repeated = 0;
	for (size_t i = 0; i < length_of(votes); i++) {
		n_dissenting += votes->own[i].total - votes->own[i].votes;
		n_repeated += votes->own[i].total > 1 ? votes->own[i].total : 0;
	}
	return votes_margin(n_dissenting, n_repeated);
}

/* A symmetry has hardly any exception among the decided entries, and none among the firm ones. */
static void find_symmetries(struct votes *votes, struct correlator *correlator)
{
	size_t length = length_of(votes), enough = length - length / 5;
	enough = enough < ENOUGH_TO_TELL_SYMMETRIES ? enough : ENOUGH_TO_TELL_SYMMETRIES;
	bool refuted[SEQUENCE_LIMIT];
	decide(votes, votes->own, votes->margin == 1 ? 1 : votes->margin + 2);
	correlator_set_sequence(correlator, votes->sequence);
	struct correlation firm = correlate_with_itself(correlator);
	for (size_t i = 0; i < length; i++)
		refuted[i] = firm.mismatches[i] > 0;

	decide(votes, votes->own, votes->margin);
	correlator_set_sequence(correlator, votes->sequence);
	struct correlation all = correlate_with_itself(correlator);
	votes->symmetries = (struct span){ 0 };
	for (size_t i = 1; i < length; i++) {
		if (!refuted[i] && all.matches[i] >= enough &&
		    all.mismatches[i] <= all.matches[i] / ENTRIES_FOR_EACH_STRAY)
			span_add(&votes->symmetries, i, 0);
	}
}

/* Reducing an entry by the symmetries gives the lowest of those that they make equal to it. */
static void pool(struct votes *votes)
{
	size_t n_slices = votes->n_slices;
	for (size_t i = 0; i < length_of(votes); i++) {
		size_t lowest = span_reduce(&votes->symmetries, i).vector;
		for (size_t slice = 0; lowest != i && slice < n_slices; slice++)
			votes->counts[lowest * n_slices + slice] +=
				votes->counts[i * n_slices + slice];
	}
	for (size_t i = 0; i < length_of(votes); i++) {
		size_t lowest = span_reduce(&votes->symmetries, i).vector;
		votes->pooled[i] = lowest == i ? judge(votes, i) : votes->pooled[lowest];
	}
}

void votes_settle(struct votes *votes, struct correlator *correlator)
{
	votes_guess(votes);
	votes->margin = margin_for_noise(votes);
	find_symmetries(votes, correlator);
	pool(votes);
	decide(votes, votes->pooled, votes->margin);
	correlator_set_sequence(correlator, votes->sequence);
}
