/*
 * The bytes of an index. One function describes each record for both directions, so that reading
 * and writing cannot disagree. Numbers take 7 bits a byte, lowest first. A failure is remembered,
 * and callers check once, at the end.
 */
#pragma once

#include "base/arena.h"
#include "base/text.h"

struct codec {
	struct text *out; /* NULL: reading */

	const char *next, *end; /* equal when writing */
	struct arena *arena; /* for arrays; strings point into the bytes that were read */
	bool damaged;
	bool out_of_memory;
};

uint64_t code_any_number(struct codec *codec, uint64_t value, uint64_t most);

/* Writes VALUE and returns it, or returns what it reads, which may be no more than MOST. */
static inline uint64_t code_number(struct codec *codec, uint64_t value, uint64_t most)
{
	/* Most numbers take one byte, and every program reads hundreds as it starts. */
	if (codec->next != codec->end && (unsigned char)*codec->next <= (most < 0x7f ? most : 0x7f))
		return (unsigned char)*codec->next++;
	return code_any_number(codec, value, most);
}

/* Writing stores nothing in FIELD, which may be in a constant table. */
#define CODE_NUMBER(codec, field, most)                            \
	do {                                                       \
		uint64_t coded_ = code_number(codec, field, most); \
		if (!(codec)->out)                                 \
			(field) = (__typeof__(field))coded_;       \
	} while (0)

void code_double(struct codec *codec, double *value);
void code_optional_string(struct codec *codec, const char **string);
void code_string(struct codec *codec, const char **string);

/* Codes the length of an array, and returns the items, which the caller codes one by one. */
void *code_array(struct codec *codec, const void *items, size_t *count, size_t item_size);
#define CODE_ARRAY(codec, items, count) code_array(codec, items, &(count), sizeof(*(items)))

/* A chunk is a length, a checksum and that many bytes: the unit that is checked before use. */
enum {
	CHUNK_HEADER_SIZE = 8
};

/* Returns where the chunk starts in OUT, for chunk_end(). */
size_t chunk_begin(struct text *out);
void chunk_end(struct text *out, size_t start);

/* A reader of the chunk at OFFSET of these bytes. It is damaged from the start if the chunk is. */
struct codec chunk_open(const char *bytes, size_t length, size_t offset, struct arena *arena);
