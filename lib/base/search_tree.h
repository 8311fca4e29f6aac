/* libc's tsearch() trees, of items that belong to an arena. */
#pragma once

#include <search.h>

#include "base/macros.h"

static inline void keep_tree_item(UNUSED void *item)
{
}

/* Frees the tree but not its items. Accepts NULL. */
static inline void search_tree_release(void *root)
{
	tdestroy(root, keep_tree_item);
}
