#include "slice/align.h"

#include "slice/random.h"

enum {
	PROBE_LIMIT = 400,
	LINES_CONSIDERED = 24,
	/* Enough candidates to judge how evenly a line divides them all. */
	CANDIDATES_WEIGHED = 1024,
};

struct aligner {
	const int16_t *sequence;
	uint16_t candidates[SEQUENCE_LIMIT]; /* one permutation for each class of equal ones */
	uint16_t mismatches[SEQUENCE_LIMIT];
	size_t n_candidates;
	size_t best, rival; /* among the candidates */
	bool probed[SEQUENCE_LIMIT];
};

static void rank(struct aligner *aligner)
{
	const uint16_t *mismatches = aligner->mismatches;
	aligner->best = 0;
	for (size_t i = 1; i < aligner->n_candidates; i++)
		aligner->best = mismatches[i] < mismatches[aligner->best] ? i : aligner->best;
	aligner->rival = aligner->best == 0 && aligner->n_candidates > 1;
	for (size_t i = 0; i < aligner->n_candidates; i++) {
		if (i != aligner->best && mismatches[i] < mismatches[aligner->rival])
			aligner->rival = i;
	}
}

/* The chance that two likely candidates give the same answer for LINE: the less, the better. */
static double collision(const struct aligner *aligner, unsigned line)
{
	static const double likelihood[SURE_LEAD] = { 1, 0.1, 0.01, 0.001 };
	double by_slice[SLICE_LIMIT + 1] = { 0 }, sum = 0;
	for (size_t i = 0, weighed = 0; i < aligner->n_candidates && weighed < CANDIDATES_WEIGHED;
	     i++) {
		unsigned behind = aligner->mismatches[i] - aligner->mismatches[aligner->best];
		if (behind >= SURE_LEAD)
			continue;
		by_slice[aligner->sequence[line ^ aligner->candidates[i]] + 1] +=
			likelihood[behind];
		weighed++;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(by_slice); i++)
		sum += by_slice[i] * by_slice[i];
	return sum;
}

/* A random line seldom separates near twins, so only lines that part the two leaders are tried. */
static bool choose_line(const struct aligner *aligner, uint64_t *seed, unsigned *ret)
{
	unsigned best = aligner->candidates[aligner->best];
	unsigned rival = aligner->candidates[aligner->rival];
	unsigned start = slice_random(seed) % SEQUENCE_LIMIT;
	unsigned stride = (slice_random(seed) % SEQUENCE_LIMIT) | 1, considered = 0;
	double lowest = 0;
	for (unsigned i = 0; i < SEQUENCE_LIMIT && considered < LINES_CONSIDERED; i++) {
		unsigned line = (start + i * stride) % SEQUENCE_LIMIT;
		int a = aligner->sequence[line ^ best], b = aligner->sequence[line ^ rival];
		if (a == b || a == SLICE_UNKNOWN || b == SLICE_UNKNOWN)
			continue;
		/* A line that misled once may do so again. */
		double cost = collision(aligner, line) * (aligner->probed[line] ? 1e6 : 1);
		if (!considered++ || cost < lowest) {
			lowest = cost;
			*ret = line;
		}
	}
	return considered;
}

static void learn(struct aligner *aligner, unsigned line, unsigned slice)
{
	aligner->probed[line] = true;
	for (size_t i = 0; i < aligner->n_candidates; i++) {
		int expected = aligner->sequence[line ^ aligner->candidates[i]];
		aligner->mismatches[i] += expected != SLICE_UNKNOWN && expected != (int)slice;
	}
	rank(aligner);
}

struct pmuscope_error *align_page(const struct votes *votes, struct alignment_probe probe,
				  uint64_t *seed, unsigned *ret, bool *found)
{
	AUTO_FREE struct aligner *aligner = calloc(1, sizeof(*aligner));
	TRY_ALLOC(aligner);
	aligner->sequence = votes->sequence;
	for (unsigned permutation = 0; permutation < SEQUENCE_LIMIT; permutation++) {
		if (!(permutation & votes->symmetries.pivots))
			aligner->candidates[aligner->n_candidates++] = (uint16_t)permutation;
	}
	rank(aligner);

	unsigned n_probes = 0, line = 0, slice;
	const uint16_t *mismatches = aligner->mismatches;
	for (; mismatches[aligner->rival] < mismatches[aligner->best] + SURE_LEAD &&
	       n_probes < PROBE_LIMIT && choose_line(aligner, seed, &line);
	     n_probes++) {
		TRY(probe.probe(probe.self, line, &slice));
		learn(aligner, line, slice);
	}
	*ret = aligner->candidates[aligner->best];
	*found = n_probes < PROBE_LIMIT && mismatches[aligner->best] <= 2 + n_probes / 4;
	return NULL;
}
