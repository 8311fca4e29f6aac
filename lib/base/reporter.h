/* How the library, which never prints, tells its caller of warnings and of progress. */
#pragma once

#include "base/macros.h"

/* How to take back a change to the machine. RUN may be called from a signal handler. */
struct undo {
	void (*run)(void *self);
	void *self;
};

/* Any function, or the whole reporter, may be NULL. */
struct reporter {
	void (*warn)(void *self, const char *message);
	/* TOTAL is 0 when unknown; the last call of a task has DONE equal to TOTAL. */
	void (*progress)(void *self, const char *task, size_t done, size_t total);
	void *self;
	/* UNDO is to be run if the process is about to die; NULL withdraws it. One at a time. */
	void (*pending)(void *self, const struct undo *undo);
};

PRINTF_LIKE(2, 3) void report_warning(const struct reporter *reporter, const char *format, ...);
void report_progress(const struct reporter *reporter, const char *task, size_t done, size_t total);
void report_pending(const struct reporter *reporter, const struct undo *undo);
