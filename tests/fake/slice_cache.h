/* A last-level cache whose boxes count lookups, written from McCalpin's description of the hash. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	FAKE_SLICE_LIMIT = 64,
	FAKE_SEQUENCE_BITS = 14,
	FAKE_ADDRESS_BITS = 38,
};

struct fake_hash {
	unsigned bits, n_slices;
	uint64_t masks[FAKE_SEQUENCE_BITS];
	uint8_t sequence[1 << FAKE_SEQUENCE_BITS];
};

unsigned fake_hash_slice(const struct fake_hash *hash, uint64_t address);

/* From a clean pair of tables in DIRECTORY; NAME is such as "SKX_28". */
bool fake_hash_load(struct fake_hash *hash, const char *directory, const char *name);

/* Maurice's function for 2, 4 or 8 slices, from the address bits that the paper lists. */
void fake_hash_published(struct fake_hash *hash, unsigned n_slices);

/* Any length and number of slices, with exact symmetries and one that fails in 0.4% of entries. */
void fake_hash_random(struct fake_hash *hash, uint64_t seed);

struct fake_cache {
	struct fake_hash hash;
	uint64_t seed;
	unsigned misleading_per_mille; /* of probes, whose lookups go to another box */
	bool same_lines_mislead; /* always, in place of any line at times */
	uint64_t lookups[FAKE_SLICE_LIMIT];
	size_t n_probes;
};

/* Adds the lookups of so many flushes, and meanwhile traffic in every box, one hot, with bursts. */
void fake_cache_flush(struct fake_cache *cache, uint64_t address, unsigned times);

uint64_t fake_cache_random(uint64_t *state);
