/* Makes one call of the C library fail, through the linker's --wrap, and keeps account of memory.
 */
#pragma once

#include "base/macros.h"

enum call_kind {
	CALL_ALLOCATION,
	CALL_SYSTEM,
};

/* The call of this kind with this number, from 0, will fail. */
void failing_begin(enum call_kind kind, size_t number);

struct failing_outcome {
	const char *failed_call; /* NULL if there were not that many */
	size_t leaked_blocks, leaked_mappings;
};

struct failing_outcome failing_end(void);
