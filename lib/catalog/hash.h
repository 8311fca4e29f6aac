/* Hashes that are the same on every architecture. Indexes store them: they can never change. */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/macros.h"

static inline uint32_t load_u32(const char *bytes)
{
	uint32_t value;
	memcpy(&value, bytes, sizeof(value));
	return le32toh(value);
}

static inline void store_u32(char *bytes, uint32_t value)
{
	value = htole32(value);
	memcpy(bytes, &value, sizeof(value));
}

/* For a given WORD this is one-to-one in STATE, so that no difference is lost on the way. */
static inline uint64_t hash_step(uint64_t state, uint64_t word)
{
	state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return state ^ (state >> 32);
}

/* Eight bytes at a time, each word with the bits of IGNORED set. */
static inline uint32_t hash_words(const char *bytes, size_t length, uint64_t ignored)
{
	uint64_t state = hash_step(1, length), word;
	for (; length >= sizeof(word); bytes += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		state = hash_step(state, le64toh(word) | ignored);
	}
	for (word = 0; length; length--)
		word = word << 8 | (unsigned char)bytes[length - 1];
	return (uint32_t)hash_step(hash_step(state, word | ignored), 0);
}

static inline uint32_t checksum(const char *bytes, size_t length)
{
	return hash_words(bytes, length, 0);
}

/* The same in any letter case. */
static inline uint32_t hash_name(const char *name)
{
	return hash_words(name, strlen(name), UINT64_C(0x2020202020202020));
}
