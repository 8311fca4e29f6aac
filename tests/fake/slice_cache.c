#include "fake/slice_cache.h"

#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint64_t fake_cache_random(uint64_t *state)
{
	*state = *state * 6364136223846793005u + 1442695040888963407u;
	uint64_t word = (*state >> ((*state >> 59) + 5) ^ *state) * 12605985483714917081u;
	return word >> 43 ^ word;
}

unsigned fake_hash_slice(const struct fake_hash *hash, uint64_t address)
{
	uint64_t permutation = 0;
	for (unsigned j = 0; j < hash->bits; j++)
		permutation += (uint64_t)(__builtin_popcountll(address & hash->masks[j]) % 2) << j;
	return hash->sequence[((address >> 6) % (1u << hash->bits)) ^ permutation];
}

static size_t read_numbers(const char *directory, const char *kind, const char *name,
			   uint64_t *numbers, size_t room)
{
	char path[PATH_MAX], word[32];
	snprintf(path, sizeof(path), "%s/%s_%s-slice.tbl", directory, kind, name);
	FILE *file = fopen(path, "r");
	size_t n = 0;
	while (file && n < room && fscanf(file, "%31s", word) == 1)
		numbers[n++] = strtoull(word, NULL, 0);
	if (file)
		fclose(file);
	return n;
}

bool fake_hash_load(struct fake_hash *hash, const char *directory, const char *name)
{
	static uint64_t numbers[1 << FAKE_SEQUENCE_BITS];
	*hash = (struct fake_hash){ 0 };
	if (read_numbers(directory, "PermSelectMasks", name, numbers, 16) != 16)
		return false;
	hash->bits = (unsigned)numbers[0] - 6;
	memcpy(hash->masks, numbers + 2, sizeof(hash->masks));
	size_t length =
		read_numbers(directory, "BaseSequence", name, numbers, sizeof(hash->sequence));
	for (size_t i = 0; i < length; i++) {
		hash->sequence[i] = (uint8_t)numbers[i];
		if (numbers[i] >= hash->n_slices)
			hash->n_slices = (unsigned)numbers[i] + 1;
	}
	return length == 1u << hash->bits;
}

void fake_hash_published(struct fake_hash *hash, unsigned n_slices)
{
	/* Bits 6, 7 and 8 are the line's place in the sequence. */
	static const uint8_t bits[3][20] = {
		{ 10, 12, 14, 16, 17, 18, 20, 22, 24, 25, 26, 27, 28, 30, 32, 33, 35, 36 },
		{ 11, 13, 15, 17, 19, 20, 21, 22, 23, 24, 26, 28, 29, 31, 33, 34, 35, 37 },
		{ 12, 13, 16, 19, 22, 23, 26, 27, 30, 31, 34, 35, 36, 37 },
	};
	*hash = (struct fake_hash){ .bits = (unsigned)__builtin_ctz(n_slices),
				    .n_slices = n_slices };
	for (unsigned j = 0; j < hash->bits; j++) {
		for (const uint8_t *bit = bits[j]; *bit; bit++)
			hash->masks[j] |= UINT64_C(1) << *bit;
	}
	for (unsigned i = 0; i < n_slices; i++)
		hash->sequence[i] = (uint8_t)i;
}

void fake_hash_random(struct fake_hash *hash, uint64_t seed)
{
	*hash = (struct fake_hash){ .bits = 6 + seed % 9 };
	hash->n_slices = 3 + fake_cache_random(&seed) % (FAKE_SLICE_LIMIT - 3);
	unsigned length = 1u << hash->bits;
	for (unsigned j = 0; j < hash->bits; j++)
		hash->masks[j] = fake_cache_random(&seed) >> (64 - FAKE_ADDRESS_BITS) >>
				 (6 + hash->bits) << (6 + hash->bits);
	/* The exact symmetry keeps to the low bits, so it does not shorten the sequence. */
	unsigned exact = fake_cache_random(&seed) % 8;
	unsigned near = length / 2 | fake_cache_random(&seed) % length;
	for (unsigned i = 0; i < length; i++) {
		unsigned twin = (i ^ exact) < i ? i ^ exact : i & length / 2 ? i ^ near : i;
		hash->sequence[i] = twin != i
					    ? hash->sequence[twin]
					    : (uint8_t)(fake_cache_random(&seed) % hash->n_slices);
	}
	for (unsigned n = 0; n <= length / (exact ? 1000 : 500); n++) {
		unsigned i = fake_cache_random(&seed) % length;
		hash->sequence[i] = hash->sequence[i ^ exact] =
			(uint8_t)((hash->sequence[i] + 1u) % hash->n_slices);
	}
}

void fake_cache_flush(struct fake_cache *cache, uint64_t address, unsigned times)
{
	unsigned n_slices = cache->hash.n_slices, owner = fake_hash_slice(&cache->hash, address);
	assert(n_slices > 0 && times >= 5);
	uint64_t of_line = address >> 6;
	uint64_t *luck = cache->same_lines_mislead ? &of_line : &cache->seed;
	if (fake_cache_random(luck) % 1000 < cache->misleading_per_mille)
		owner = (owner + 1) % n_slices;
	cache->lookups[owner] += times;
	for (unsigned box = 0; box < n_slices; box++)
		cache->lookups[box] += fake_cache_random(&cache->seed) % (times / 5);
	cache->lookups[1] += 2 * (uint64_t)times;
	if (fake_cache_random(&cache->seed) % 100 == 0)
		cache->lookups[fake_cache_random(&cache->seed) % n_slices] += 900;
	cache->n_probes++;
}
