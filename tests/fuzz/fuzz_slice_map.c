/* A slice map's file, or a pair of tables with a '|' between them. */
#include <string.h>

#include "base/text.h"
#include "fuzz.h"
#include "slice/map_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(slice_map) map = NULL;
	AUTO_FREE char *whole = strndup((const char *)data, size);
	char *second = whole, *first = strsep(&second, "|");
	if (!fuzz_succeeded(second ? slice_tables_parse((const char *const[]){ "a", "b" },
							(char *const[]){ first, second }, &map)
				   : slice_map_open(fuzz_file(data, size), NULL, &map)))
		return 0;
	static struct base_sequence sequence;
	struct slice_shares shares;
	slice_map_as_sequence(map, &sequence);
	slice_map_shares(map, size, UINT64_MAX, &shares);
	if (shares.unknown > shares.total ||
	    slice_map_lookup(map, size << 20) >= (int)map->n_slices)
		abort();
	return 0;
}
