/* What the reader and the writer of nanoBench's configs share. */
#pragma once

#include "definition/term.h"

struct nanobench_option {
	const char *name;
	enum term_id term;
	uint32_t extra_register; /* 0: none */
	bool is_flag;
};

extern const struct nanobench_option nanobench_options[];
extern const size_t n_nanobench_options;

/* CTR can name only one counter, so a comment above the line lists all that would do. */
#define NANOBENCH_COUNTERS_COMMENT "Counters:"

/* nanoBench lets events overwrite each other's extra register, unless they are taken alone. */
#define NANOBENCH_SHARING_COMMENT "TakenAlone only keeps other events off the extra register."
