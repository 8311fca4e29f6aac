/*
 * Compares samples with a sequence under every XOR permutation at once. The Walsh-Hadamard
 * transform does that in n log n steps for each slice, where trying the permutations would take
 * n^2.
 */
#pragma once

#include "slice/samples.h"

struct correlator;

/* Index P is the permutation that takes a sample's line to entry (line XOR P) of the sequence. */
struct correlation {
	const uint32_t *matches,
		*mismatches; /* a sample that meets an unknown entry is in neither */
};

/* For sequences of 2^BITS entries, and slices below N_SLICES. NULL if memory runs out. */
struct correlator *correlator_create(unsigned bits, unsigned n_slices);
void correlator_destroy(struct correlator *correlator);
DEFINE_AUTO(correlator)

void correlator_set_sequence(struct correlator *correlator, const int16_t *sequence);

/* These results last until the next call. */
struct correlation correlate_samples(struct correlator *correlator, const uint64_t *samples,
				     size_t n_samples);
struct correlation correlate_with_itself(struct correlator *correlator);
