/*
 * Some samples that are independent fix the masks, and all the others vote on them. One wrong
 * sample among the first spoils half of the votes, and then other samples are drawn.
 */
#include "slice/linear.h"

#include "slice/random.h"
#include "slice/votes.h"

enum {
	DRAW_LIMIT = 400,
	FULL_CHECK_LIMIT = 24,
	DRAW_SIZE = 400,
	/* Bits that the other samples must confirm; any few samples fit some masks. */
	SURPLUS_EVIDENCE = 24,
	SLICE_BITS = 8,
};

/* A line's value in SPAN is its slice, and above that which of the founding samples add up to it.
 */
struct attempt {
	struct span span;
	uint64_t founders[64 - SLICE_BITS];
	int64_t support[64 - SLICE_BITS]; /* samples that agree with each, less those that do not */
	unsigned n_founders;
	size_t n_wrong, n_checked;
	size_t right_by_slice[1 << SLICE_BITS], wrong_by_slice[1 << SLICE_BITS]; /* as predicted */
};

static void offer(struct attempt *attempt, uint64_t sample, bool with_support)
{
	uint64_t point = sample_line(sample) | SPAN_POINT;
	struct span_row place = span_reduce(&attempt->span, point);
	if (place.vector) {
		span_add(&attempt->span, point,
			 sample_slice(sample) | BIT(SLICE_BITS + attempt->n_founders));
		attempt->founders[attempt->n_founders++] = sample;
		return;
	}
	bool agrees = (place.value & low_bits(SLICE_BITS)) == sample_slice(sample);
	attempt->n_checked++;
	attempt->n_wrong += !agrees;
	(agrees ? attempt->right_by_slice
		: attempt->wrong_by_slice)[place.value & low_bits(SLICE_BITS)]++;
	for (uint64_t used = with_support ? place.value >> SLICE_BITS : 0; used; used &= used - 1)
		attempt->support[__builtin_ctzll(used)] += agrees ? 1 : -1;
}

static bool fits(const struct attempt *attempt)
{
	return attempt->n_wrong <= attempt->n_checked / 10;
}

static bool draw(const struct slice_samples *samples, uint64_t *seed, struct attempt *attempt)
{
	*attempt = (struct attempt){ 0 };
	for (unsigned i = 0; i < DRAW_SIZE; i++)
		offer(attempt, samples->items[slice_random(seed) % samples->n], false);
	return fits(attempt);
}

/*
 * A founder votes for itself here, like any other sample. The order changes from one attempt to the
 * next, since the first sample in a rare direction becomes a founder.
 */
static bool check_all(const struct slice_samples *samples, uint64_t *seed, struct attempt *attempt)
{
	uint64_t shuffle = slice_random(seed) & low_bits(64 - __builtin_clzll(samples->n));
	unsigned n_drawn = attempt->n_founders;
	attempt->n_wrong = attempt->n_checked = 0;
	for (uint64_t i = 0, n_offered = 0; n_offered < samples->n; i++) {
		if ((i ^ shuffle) >= samples->n)
			continue;
		offer(attempt, samples->items[i ^ shuffle], true);
		n_offered++;
	}
	for (unsigned i = n_drawn; i < attempt->n_founders; i++)
		attempt->support[i]++;
	return fits(attempt);
}

static unsigned count_doubtful(const struct attempt *attempt)
{
	unsigned margin = votes_margin(attempt->n_wrong, attempt->n_checked), n = 0;
	for (unsigned i = 0; i < attempt->n_founders; i++)
		n += attempt->support[i] < margin;
	return n;
}

/* With 14 or 60 slices the masks for 16 or 64 are mostly right, but predict slices that never
 * occur. */
static bool every_slice_occurs(const struct attempt *attempt, unsigned n_masks)
{
	for (unsigned slice = 0; slice < BIT(n_masks); slice++) {
		if (attempt->right_by_slice[slice] <= 2 * attempt->wrong_by_slice[slice])
			return false;
	}
	return true;
}

/* A direction that rests on too few samples is left undetermined. */
static struct pmuscope_error *to_map(const struct attempt *attempt, size_t n_samples,
				     struct slice_map **ret)
{
	unsigned margin = votes_margin(attempt->n_wrong, attempt->n_checked), used_bits = 0;
	struct span lines = { 0 };
	for (unsigned i = 0; i < attempt->n_founders; i++) {
		uint64_t sample = attempt->founders[i];
		if (attempt->support[i] < margin)
			continue;
		span_add(&lines, sample_line(sample) | SPAN_POINT, sample_slice(sample));
		used_bits |= sample_slice(sample);
	}
	unsigned n_masks = used_bits ? 32 - (unsigned)__builtin_clz(used_bits) : 0;
	uint64_t n_confirming = n_samples - attempt->n_founders - attempt->n_wrong;
	if (n_masks == SLICE_BITS || n_confirming * n_masks < SURPLUS_EVIDENCE ||
	    !every_slice_occurs(attempt, n_masks))
		return NULL;
	int16_t identity[1 << SLICE_BITS];
	for (size_t i = 0; i < ARRAY_LENGTH(identity); i++)
		identity[i] = (int16_t)i;
	return slice_map_from_span(&lines, n_masks, identity, ret);
}

static size_t count_lines(const struct slice_samples *samples)
{
	size_t n = samples->n != 0;
	for (size_t i = 1; i < samples->n; i++)
		n += sample_line(samples->items[i]) != sample_line(samples->items[i - 1]);
	return n;
}

struct pmuscope_error *linear_fit(const struct slice_samples *samples, struct slice_map **ret)
{
	struct attempt attempt, best = { .n_wrong = SIZE_MAX };
	uint64_t seed = 1;
	*ret = NULL;
	for (unsigned draws = 0, checks = 0;
	     samples->n && draws < DRAW_LIMIT && checks < FULL_CHECK_LIMIT; draws++) {
		if (!draw(samples, &seed, &attempt))
			continue;
		checks++;
		if (check_all(samples, &seed, &attempt) && attempt.n_wrong < best.n_wrong)
			best = attempt;
		if (best.n_founders && !count_doubtful(&best))
			break;
	}
	/* Measuring a line again confirms the line, not the masks. */
	size_t n_lines = count_lines(samples);
	if (!best.n_founders || n_lines < best.n_founders + best.n_wrong)
		return NULL;
	return to_map(&best, n_lines, ret);
}
