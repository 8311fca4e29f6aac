/* From the samples that fall on each entry of a base sequence to the sequence itself. */
#pragma once

#include "slice/correlate.h"

struct verdict {
	int16_t winner; /* SLICE_UNKNOWN without a vote */
	uint32_t lead; /* over the runner-up */
	uint32_t votes, total; /* for the winner, and for any slice */
};

struct votes {
	unsigned bits, n_slices;
	uint32_t *counts; /* N_SLICES for each entry */

	/* Set by votes_settle(). */
	unsigned margin; /* the lead that decides, given how often samples contradict each other */
	struct span symmetries; /* permutations that leave the sequence as it is */
	struct verdict own[SEQUENCE_LIMIT];
	struct verdict pooled[SEQUENCE_LIMIT]; /* with the entries that a symmetry makes equal */
	int16_t sequence[SEQUENCE_LIMIT];
	size_t n_determined;
	size_t n_confirmed; /* determined by more than one sample */
};

/* NULL if memory runs out. */
struct votes *votes_create(unsigned bits, unsigned n_slices);
void votes_destroy(struct votes *votes);
DEFINE_AUTO(votes)

void votes_clear(struct votes *votes);

/* Each sample goes to the entry (its line XOR PERMUTATION). */
void votes_add(struct votes *votes, const uint64_t *samples, size_t n_samples,
	       uint64_t permutation);

/* Sets SEQUENCE to whichever slice leads, however narrowly, and counts N_CONFIRMED. */
void votes_guess(struct votes *votes);

/* Leaves CORRELATOR set to the sequence. The counts are used up: clear them before adding more. */
void votes_settle(struct votes *votes, struct correlator *correlator);

/* The lead at which a decision is wrong about once in 5,000 times, at this rate of errors. */
unsigned votes_margin(size_t n_wrong, size_t n_samples);
