/*
 * slice_lookup [MAP]: look-ups a second at random addresses. No library does this, so the peer is
 * the loop that papers print: one parity for each published mask.
 */
#include <string.h>

#include "timing.h"

enum {
	N_ADDRESSES = 1 << 14,
	ROUNDS = 201,
	GOAL_MILLIONS = 50,
};

static uint64_t addresses[N_ADDRESSES];
static int slices[N_ADDRESSES], expected[N_ADDRESSES];

static void one_by_one(const struct pmuscope_slice_map *map)
{
	for (size_t i = 0; i < N_ADDRESSES; i++)
		slices[i] = pmuscope_slice_lookup(map, addresses[i]);
}

static void all_at_once(const struct pmuscope_slice_map *map)
{
	pmuscope_slice_lookup_array(map, addresses, N_ADDRESSES, slices);
}

static void by_parities(const struct pmuscope_slice_map *map)
{
	(void)map;
	for (size_t i = 0; i < N_ADDRESSES; i++)
		expected[i] = __builtin_parityll(addresses[i] & 0x1b5f575440) |
			      __builtin_parityll(addresses[i] & 0x2eb5faa880) << 1 |
			      __builtin_parityll(addresses[i] & 0x3cccc93100) << 2;
}

static double millions_a_second(void (*look_up)(const struct pmuscope_slice_map *),
				const struct pmuscope_slice_map *map)
{
	double times[ROUNDS];
	for (size_t round = 0; round < ROUNDS; round++) {
		double start = now_ns();
		look_up(map);
		times[round] = now_ns() - start;
	}
	return N_ADDRESSES * 1e3 / median(times, ROUNDS);
}

int main(int argc, char **argv)
{
	struct pmuscope_slice_map *map;
	must(pmuscope_slice_map_open(argc > 1 ? argv[1] : "intel-8", &map));
	for (uint64_t i = 0; i < N_ADDRESSES; i++)
		addresses[i] = i * UINT64_C(0x9e3779b97f4a7c15) >> 30;
	double peer = millions_a_second(by_parities, map);
	double single = millions_a_second(one_by_one, map);
	double array = millions_a_second(all_at_once, map);
	if (argc == 1 && memcmp(slices, expected, sizeof(slices)) != 0)
		give_up("the answers are wrong");
	printf("Slice look-ups a second: %.0f million singly, %.0f million in an array; three "
	       "inline parities %.0f million (goal %d: %s)\n",
	       single, array, peer, GOAL_MILLIONS, verdict(single >= GOAL_MILLIONS));
	pmuscope_slice_map_destroy(map);
	return 0;
}
