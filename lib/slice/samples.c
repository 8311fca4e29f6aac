#include "slice/samples.h"

void slice_samples_release(struct slice_samples *samples)
{
	free(samples->items);
	*samples = (struct slice_samples){ 0 };
}

struct pmuscope_error *slice_samples_add(struct slice_samples *samples, uint64_t address,
					 unsigned slice)
{
	if (samples->n == SAMPLE_LIMIT)
		return error_new(
			PMUSCOPE_ERROR_BAD_FILE,
			"more than the limit of %d samples; 100 pages that are spread over "
			"memory are enough",
			SAMPLE_LIMIT);
	if (samples->n == samples->capacity) {
		size_t capacity = samples->capacity ? 2 * samples->capacity : PAGE_LINES;
		uint64_t *items = reallocarray(samples->items, capacity, sizeof(*items));
		TRY_ALLOC(items);
		samples->items = items;
		samples->capacity = capacity;
	}
	samples->items[samples->n++] = address >> LINE_SHIFT << 8 | slice;
	return NULL;
}

static int compare_samples(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
	return (a > b) - (a < b);
}

void slice_samples_sort(struct slice_samples *samples)
{
	if (samples->n)
		qsort(samples->items, samples->n, sizeof(*samples->items), compare_samples);
}

static size_t count_below(const struct slice_samples *samples, uint64_t line)
{
	size_t low = 0, high = samples->n;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (sample_line(samples->items[middle]) < line)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t slice_samples_count(const struct slice_samples *samples, uint64_t first_line,
			   uint64_t n_lines)
{
	return count_below(samples, first_line + n_lines) - count_below(samples, first_line);
}
