/* Compiling files and trees into an index. */
#pragma once

#include "catalog/index.h"

struct import_path {
	const char *path;
	const char *revision; /* remembered for people to read; may be NULL */
};

struct import_options {
	const char *index;
	const struct import_path *paths; /* earlier wins */
	size_t n_paths;
	bool replace; /* drops the sources that the index had */
	const struct cpu_identity
		*identity; /* confines files with no map to this CPU; may be NULL */
	const struct reporter *reporter;
};

/*
 * A path that was imported before takes the place of its old self. On any failure the index stays
 * as it was. *RET, in ARENA, describes one source for each path.
 */
struct pmuscope_error *catalog_import(const struct import_options *options, struct arena *arena,
				      struct index_source **ret);

/* Waits until no other process holds PATH.lock. Closing *RET_FD releases it. */
struct pmuscope_error *lock_beside(const char *path, int *ret_fd);
