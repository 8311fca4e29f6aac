/* Pages of 2 MiB whose physical addresses are known. */
#pragma once

#include "base/reporter.h"
#include "slice/map.h"

enum {
	HUGE_PAGE_SIZE = PAGE_LINES << LINE_SHIFT
};

struct huge_pages {
	char **starts;
	uint64_t *addresses; /* physical */
	size_t n;

	int pagemap;
	struct {
		void *start;
		size_t size;
	} mappings[2]; /* from the reserved pool, and transparent */
};

/*
 * Up to WANTED pages, at least one, on the node of the calling thread. PMUSCOPE_ERROR_PERMISSION if
 * the kernel hides physical addresses, PMUSCOPE_ERROR_UNSUPPORTED if it gives no huge page.
 */
struct pmuscope_error *huge_pages_create(size_t wanted, const struct reporter *reporter,
					 struct huge_pages **ret);
void huge_pages_destroy(struct huge_pages *pages);
DEFINE_AUTO(huge_pages)

/* An error if the kernel has moved the page since. */
struct pmuscope_error *huge_pages_check(const struct huge_pages *pages, size_t page);
