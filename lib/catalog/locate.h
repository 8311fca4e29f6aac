/* Where indexes are kept. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define INDEX_FILE_NAME "pmuscope.index"

/* NULL stands for one that does not exist. */
struct index_paths {
	const char *user;
	const char *program; /* the one that was built or installed with this program or library */
};

struct pmuscope_error *locate_indexes(struct arena *arena, struct index_paths *ret);

/* Where the user's own index belongs, and where downloads do. They need not exist. */
struct pmuscope_error *locate_user_index(struct arena *arena, const char **ret);
struct pmuscope_error *locate_user_cache(struct arena *arena, const char **ret);
