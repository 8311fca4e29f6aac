/* The samples of `slices map` on disk, as rows that `slices solve` reads, so that a run resumes. */
#pragma once

#include "slice/samples.h"

/*
 * Opens PATH for adding and locks it. Any samples in it go to SAMPLES, if it was written for the
 * same MACHINE, a line of text that describes the CPU and its boxes.
 */
struct pmuscope_error *sample_journal_open(const char *path, const char *machine,
					   struct slice_samples *samples, int *ret);

struct pmuscope_error *sample_journal_add(int fd, const char *path, const uint64_t *samples,
					  size_t n);
