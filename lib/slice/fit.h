/*
 * Fits a base sequence of a given length. A block is an aligned run of that many lines; each is a
 * permutation of the sequence, and the permutation is a linear function of the block's address.
 */
#pragma once

#include "slice/votes.h"

struct sequence_fit {
	struct votes *votes;
	struct span lines; /* those that are determined, as points; the value is the entry */
	bool spans_a_block; /* the fullest block has samples all over, not in a few runs */
	bool contradicted; /* some block is no permutation, or not the one that the others imply */
	uint64_t contradicting_address;
};

void sequence_fit_release(struct sequence_fit *fit);
#define AUTO_SEQUENCE_FIT CLEANUP(sequence_fit_release) struct sequence_fit

/* SAMPLES are sorted. If no block of 2^BITS lines has enough of them, VOTES stays NULL. */
struct pmuscope_error *sequence_fit(const struct slice_samples *samples, unsigned bits,
				    struct sequence_fit *ret);

/* The map, with the shortest sequence that the symmetries allow. */
struct pmuscope_error *sequence_fit_to_map(const struct sequence_fit *fit, struct slice_map **ret);
