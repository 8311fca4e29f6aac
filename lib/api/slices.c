/* The public map is the module's own, under a name that shows nothing of it. */
#include "slice/map_file.h"

static const struct slice_map *inner(const struct pmuscope_slice_map *map)
{
	return (const struct slice_map *)map;
}

struct pmuscope_error *pmuscope_slice_map_open(const char *name, struct pmuscope_slice_map **ret)
{
	if (!name)
		return error_new(PMUSCOPE_ERROR_INVALID, "a slice map needs a name or a path");
	struct slice_map *map;
	TRY(slice_map_open(name, NULL, &map));
	*ret = (struct pmuscope_slice_map *)map;
	return NULL;
}

void pmuscope_slice_map_destroy(struct pmuscope_slice_map *map)
{
	slice_map_destroy((struct slice_map *)map);
}

int pmuscope_slice_count(const struct pmuscope_slice_map *map)
{
	return (int)inner(map)->n_slices;
}

int pmuscope_slice_lookup(const struct pmuscope_slice_map *map, uint64_t address)
{
	return slice_map_lookup(inner(map), address);
}

void pmuscope_slice_lookup_array(const struct pmuscope_slice_map *map, const uint64_t *addresses,
				 size_t n, int *slices)
{
	for (size_t i = 0; i < n; i++)
		slices[i] = slice_map_lookup(inner(map), addresses[i]);
}
