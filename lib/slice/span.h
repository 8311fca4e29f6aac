/* A subspace of 64-bit vectors under XOR, with a linear function on it. All zero is empty. */
#pragma once

#include "base/macros.h"

/* Added to every point, it makes a span describe an affine set: one that need not hold 0. */
#define SPAN_POINT BIT(63)

struct span_row {
	uint64_t vector;
	uint64_t value;
};

struct span {
	uint64_t pivots; /* bit N: ROWS[N] is in use, and N is its vector's highest bit */
	struct span_row rows[64];
};

/* What is left of VECTOR outside the span, and the value of the part inside. Both are linear. */
static inline struct span_row span_reduce(const struct span *span, uint64_t vector)
{
	struct span_row reduced = { vector, 0 };
	for (uint64_t hits; (hits = reduced.vector & span->pivots);) {
		const struct span_row *row = &span->rows[63 - __builtin_clzll(hits)];
		reduced.vector ^= row->vector;
		reduced.value ^= row->value;
	}
	return reduced;
}

/* False, with nothing changed, if VECTOR is in the span already. */
static inline bool span_add(struct span *span, uint64_t vector, uint64_t value)
{
	struct span_row row = span_reduce(span, vector);
	if (!row.vector)
		return false;
	int pivot = 63 - __builtin_clzll(row.vector);
	span->rows[pivot] = (struct span_row){ row.vector, row.value ^ value };
	span->pivots |= BIT(pivot);
	return true;
}

static inline unsigned span_rank(const struct span *span)
{
	return (unsigned)__builtin_popcountll(span->pivots);
}
