/* Measurements of which slice served a line, and the files that hold them. */
#pragma once

#include "base/text.h"
#include "slice/map.h"

enum {
	SAMPLE_LIMIT = 1 << 26,
	SAMPLE_FILE_LIMIT = 1 << 30,
};

/* All zero is empty. */
struct slice_samples {
	uint64_t
		*items; /* the line's number above the slice's byte, so that they sort by address */
	size_t n, capacity;
};

void slice_samples_release(struct slice_samples *samples);
#define AUTO_SLICE_SAMPLES CLEANUP(slice_samples_release) struct slice_samples

static inline uint64_t sample_line(uint64_t sample)
{
	return sample >> 8;
}

static inline unsigned sample_slice(uint64_t sample)
{
	return sample & 0xff;
}

/* ADDRESS must be within ADDRESS_BITS_LIMIT, and SLICE below SLICE_LIMIT. */
struct pmuscope_error *slice_samples_add(struct slice_samples *samples, uint64_t address,
					 unsigned slice);
void slice_samples_sort(struct slice_samples *samples);

/* In sorted samples, how many there are of the N_LINES lines from FIRST_LINE on. */
size_t slice_samples_count(const struct slice_samples *samples, uint64_t first_line,
			   uint64_t n_lines);

/* Adds a PADDR_0x<address>.map page, or rows of address and slice. */
struct pmuscope_error *slice_samples_read(struct slice_samples *samples, const char *path);

/* The same for the bytes of such a file, which it cuts up. */
struct pmuscope_error *slice_samples_parse(struct slice_samples *samples, const char *path,
					   struct text *content);
