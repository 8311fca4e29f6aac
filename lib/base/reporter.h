/* How the library, which never prints, tells its caller of warnings and of progress. */
#pragma once

#include "base/macros.h"

/* Either function, or the whole reporter, may be NULL. */
struct reporter {
	void (*warn)(void *self, const char *message);
	/* TOTAL is 0 when unknown; the last call of a task has DONE equal to TOTAL. */
	void (*progress)(void *self, const char *task, size_t done, size_t total);
	void *self;
};

PRINTF_LIKE(2, 3) void report_warning(const struct reporter *reporter, const char *format, ...);
void report_progress(const struct reporter *reporter, const char *task, size_t done, size_t total);
