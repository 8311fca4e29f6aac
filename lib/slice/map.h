/*
 * Which slice of the last-level cache serves each physical address. Bit N of an index is the parity
 * of the address under mask N, and a table gives each index its slice. XOR masks alone, and a base
 * sequence with permutation masks, are both of this form. A finished map is never changed, so
 * threads may share it.
 */
#pragma once

#include "base/error.h"
#include "slice/span.h"

enum {
	LINE_SHIFT = 6,
	PAGE_LINES = 32768, /* in a page of 2 MiB */
	ADDRESS_BITS_LIMIT = 56,
	MASK_LIMIT = 14,
	SEQUENCE_LIMIT = 1 << MASK_LIMIT,
	SLICE_LIMIT = 255, /* slices are numbered below this */
	SLICE_UNKNOWN = -1,
};

/* The map holds only for addresses that have this parity under this mask. */
struct slice_condition {
	uint64_t mask;
	bool odd;
};

struct slice_map {
	unsigned address_bits; /* it holds only below 2 to this power */
	unsigned n_masks, n_conditions;
	uint64_t masks[MASK_LIMIT];
	struct slice_condition conditions[ADDRESS_BITS_LIMIT - LINE_SHIFT];
	int16_t table[SEQUENCE_LIMIT];
	char cpu[48]; /* on which it was measured, or empty */

	/* Set by slice_map_finish(). */
	unsigned n_slices;
	uint64_t by_byte[ADDRESS_BITS_LIMIT / 8]
			[256]; /* the index, and above it failed conditions */
};

static inline void slice_map_destroy(struct slice_map *map)
{
	free(map);
}
DEFINE_AUTO(slice_map)

/* Call once the other members are set. */
void slice_map_finish(struct slice_map *map);

/*
 * The map in which a line is known if LINES holds it as a SPAN_POINT, and its value there is its
 * index in TABLE, of 2^N_MASKS entries.
 */
struct pmuscope_error *slice_map_from_span(const struct span *lines, unsigned n_masks,
					   const int16_t *table, struct slice_map **ret);

/* The index of ADDRESS, with a bit above it for each condition that it fails. */
static inline uint64_t slice_map_key(const struct slice_map *map, uint64_t address)
{
	const uint64_t(*part)[256] = map->by_byte;
	return part[0][address & 0xff] ^ part[1][address >> 8 & 0xff] ^
	       part[2][address >> 16 & 0xff] ^ part[3][address >> 24 & 0xff] ^
	       part[4][address >> 32 & 0xff] ^ part[5][address >> 40 & 0xff] ^
	       part[6][address >> 48 & 0xff];
}

/* A slice's number, or SLICE_UNKNOWN. */
static inline int slice_map_lookup(const struct slice_map *map, uint64_t address)
{
	uint64_t key = slice_map_key(map, address);
	if (key >> map->n_masks | address >> map->address_bits)
		return SLICE_UNKNOWN;
	return map->table[key];
}

struct slice_shares {
	uint64_t lines[SLICE_LIMIT];
	uint64_t unknown, total;
};

/* Counts the lines from that of FIRST to that of LAST. The size of the range costs no time. */
void slice_map_shares(const struct slice_map *map, uint64_t first, uint64_t last,
		      struct slice_shares *ret);

/* True if each bit of the slice's number is one mask's parity, inverted where *INVERTED says. */
bool slice_map_is_linear(const struct slice_map *map, unsigned *inverted);

/* McCalpin's form: slice = entries[(line mod 2^bits) XOR p], where mask N gives bit N of p. */
struct base_sequence {
	unsigned bits;
	uint64_t masks[MASK_LIMIT];
	int16_t entries[SEQUENCE_LIMIT];
};

/* False if the sequence would be longer than the limit. The map's conditions still apply. */
bool slice_map_as_sequence(const struct slice_map *map, struct base_sequence *ret);
