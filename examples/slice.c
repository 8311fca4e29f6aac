/* slice MAP ADDRESS...: the slice of the last-level cache that serves each physical address. */
#include "check.h"

int main(int argc, char **argv)
{
	if (argc < 2) {
		fprintf(stderr, "usage: %s MAP ADDRESS...\n", argv[0]);
		return 2;
	}
	struct pmuscope_slice_map *map;
	check(pmuscope_slice_map_open(argv[1], &map));
	for (int i = 2; i < argc; i++) {
		int slice = pmuscope_slice_lookup(map, strtoull(argv[i], NULL, 0));
		if (slice < 0)
			printf("%s: outside the map\n", argv[i]);
		else
			printf("%s: slice %d of %d\n", argv[i], slice, pmuscope_slice_count(map));
	}
	pmuscope_slice_map_destroy(map);
	return 0;
}
