#include "slice/map.h"

#include <string.h>

static uint64_t parity(uint64_t bits)
{
	return (uint64_t)__builtin_parityll(bits);
}

static uint64_t key_of_bits(const struct slice_map *map, uint64_t address)
{
	uint64_t key = 0;
	for (unsigned i = 0; i < map->n_masks; i++)
		key |= parity(address & map->masks[i]) << i;
	for (unsigned i = 0; i < map->n_conditions; i++)
		key |= parity(address & map->conditions[i].mask) << (map->n_masks + i);
	return key;
}

void slice_map_finish(struct slice_map *map)
{
	uint64_t expected = 0;
	for (unsigned i = 0; i < map->n_conditions; i++)
		expected |= (uint64_t)map->conditions[i].odd << (map->n_masks + i);
	for (unsigned byte = 0; byte < ARRAY_LENGTH(map->by_byte); byte++) {
		for (uint64_t value = 0; value < 256; value++)
			map->by_byte[byte][value] =
				key_of_bits(map, value << 8 * byte) ^ (byte == 0 ? expected : 0);
	}
	map->n_slices = 0;
	for (size_t i = 0; i < BIT(map->n_masks); i++) {
		if (map->table[i] >= (int)map->n_slices)
			map->n_slices = (unsigned)map->table[i] + 1;
	}
}

static unsigned line_bits_in_use(const struct span *lines)
{
	uint64_t used = 1;
	for (unsigned i = 0; i < ARRAY_LENGTH(lines->rows); i++)
		used |= lines->pivots >> i & 1 ? lines->rows[i].vector & ~SPAN_POINT : 0;
	return 64 - (unsigned)__builtin_clzll(used);
}

struct pmuscope_error *slice_map_from_span(const struct span *lines, unsigned n_masks,
					   const int16_t *table, struct slice_map **ret)
{
	struct slice_map *map = calloc(1, sizeof(*map));
	TRY_ALLOC(map);
	unsigned line_bits = line_bits_in_use(lines);
	map->address_bits = line_bits + LINE_SHIFT;
	map->n_masks = n_masks;

	uint64_t outside[ADDRESS_BITS_LIMIT] = { 0 };
	for (unsigned bit = 0; bit < line_bits; bit++) {
		struct span_row unit = span_reduce(lines, BIT(bit));
		for (unsigned i = 0; i < n_masks; i++)
			map->masks[i] |= (unit.value >> i & 1) << (bit + LINE_SHIFT);
		for (unsigned i = 0; i < line_bits; i++)
			outside[i] |= (unit.vector >> i & 1) << (bit + LINE_SHIFT);
	}
	struct span_row origin = span_reduce(lines, SPAN_POINT);
	for (unsigned i = 0; i < line_bits; i++) {
		if (outside[i])
			map->conditions[map->n_conditions++] =
				(struct slice_condition){ outside[i], origin.vector >> i & 1 };
	}
	for (size_t i = 0; i < BIT(n_masks); i++)
		map->table[i] = table[(i ^ origin.value) & low_bits(n_masks)];
	slice_map_finish(map);
	*ret = map;
	return NULL;
}

/* The keys of an aligned run of 2^BITS lines form a coset, each key as often as any other. */
static void count_run(const struct slice_map *map, uint64_t first_line, unsigned bits,
		      struct slice_shares *shares)
{
	struct span keys = { 0 };
	for (unsigned bit = 0; bit < bits; bit++)
		span_add(&keys, key_of_bits(map, BIT(bit + LINE_SHIFT)), 0);
	uint64_t key = span_reduce(&keys, slice_map_key(map, first_line << LINE_SHIFT)).vector;
	if (key >> map->n_masks)
		return;

	uint64_t steps[MASK_LIMIT] = { 0 }, weight = BIT(bits - span_rank(&keys));
	unsigned n_steps = 0;
	for (unsigned i = 0; i < map->n_masks; i++) {
		if (keys.pivots >> i & 1)
			steps[n_steps++] = keys.rows[i].vector;
	}
	for (uint64_t i = 0; i < BIT(n_steps); i++) {
		key ^= i ? steps[__builtin_ctzll(i)] : 0; /* a Gray code */
		if (map->table[key] != SLICE_UNKNOWN)
			shares->lines[map->table[key]] += weight;
	}
}

void slice_map_shares(const struct slice_map *map, uint64_t first, uint64_t last,
		      struct slice_shares *ret)
{
	uint64_t line = first >> LINE_SHIFT, end = (last >> LINE_SHIFT) + 1;
	*ret = (struct slice_shares){ .total = end - line, .unknown = end - line };
	uint64_t end_of_map = BIT(map->address_bits - LINE_SHIFT);
	for (end = end < end_of_map ? end : end_of_map; line < end;) {
		unsigned bits = 63 - (unsigned)__builtin_clzll(end - line);
		if (line && (unsigned)__builtin_ctzll(line) < bits)
			bits = (unsigned)__builtin_ctzll(line);
		count_run(map, line, bits, ret);
		line += BIT(bits);
	}
	for (unsigned slice = 0; slice < map->n_slices; slice++)
		ret->unknown -= ret->lines[slice];
}

bool slice_map_is_linear(const struct slice_map *map, unsigned *inverted)
{
	*inverted = (unsigned)map->table[0];
	for (unsigned i = 0; i < BIT(map->n_masks); i++) {
		if (map->table[i] == SLICE_UNKNOWN || (unsigned)map->table[i] != (i ^ *inverted))
			return false;
	}
	return *inverted < BIT(map->n_masks);
}

static uint64_t index_of_line(const struct slice_map *map, uint64_t line)
{
	return slice_map_key(map, line << LINE_SHIFT) & low_bits(map->n_masks);
}

bool slice_map_as_sequence(const struct slice_map *map, struct base_sequence *ret)
{
	/* The sequence must be long enough to reach every index that an address can. */
	unsigned line_bits = map->address_bits - LINE_SHIFT;
	struct span reached = { 0 };
	ret->bits = 0;
	for (unsigned bit = 0; bit < line_bits; bit++) {
		if (span_add(&reached, index_of_line(map, BIT(bit)), BIT(bit)))
			ret->bits = bit + 1;
	}
	if (ret->bits > MASK_LIMIT)
		return false;
	memset(ret->masks, 0, sizeof(ret->masks));
	for (unsigned bit = ret->bits; bit < line_bits; bit++) {
		uint64_t permutation = span_reduce(&reached, index_of_line(map, BIT(bit))).value;
		for (unsigned i = 0; i < ret->bits; i++)
			ret->masks[i] |= (permutation >> i & 1) << (bit + LINE_SHIFT);
	}
	for (uint64_t line = 0; line < BIT(ret->bits); line++)
		ret->entries[line] = map->table[index_of_line(map, line)];
	return true;
}
