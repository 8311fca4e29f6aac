#include "slice/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#define PAGEMAP_PRESENT BIT(63)
#define MAP_HUGE_2_MIB (21 << MAP_HUGE_SHIFT)

enum {
	PAGEMAP_FRAME_BITS = 55,
	SMALLEST_PAGE_SIZE = 4096,
};

static const char pagemap_path[] = "/proc/self/pagemap";

void huge_pages_destroy(struct huge_pages *pages)
{
	if (!pages)
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(pages->mappings); i++) {
		if (pages->mappings[i].start)
			munmap(pages->mappings[i].start, pages->mappings[i].size);
	}
	close_indirect(&pages->pagemap);
	free(pages->starts);
	free(pages->addresses);
	free(pages);
}

/* The physical address of each of N small pages, or 0 if it is absent or hidden. */
static struct pmuscope_error *translate(const struct huge_pages *pages, const void *start, size_t n,
					uint64_t *ret)
{
	uint64_t page_size = (uint64_t)getpagesize();
	off_t offset = (off_t)((uintptr_t)start / page_size * sizeof(*ret));
	ssize_t got = pread(pages->pagemap, ret, n * sizeof(*ret), offset);
	if (got != (ssize_t)(n * sizeof(*ret)))
		return error_from_errno(got < 0 ? errno : EIO, "cannot read %s", pagemap_path);
	for (size_t i = 0; i < n; i++)
		ret[i] = ret[i] & PAGEMAP_PRESENT
				 ? (ret[i] & low_bits(PAGEMAP_FRAME_BITS)) * page_size
				 : 0;
	return NULL;
}

static struct pmuscope_error *open_pagemap(struct huge_pages *pages)
{
	uint64_t address = 0;
	pages->pagemap = open(pagemap_path, O_RDONLY | O_CLOEXEC);
	if (pages->pagemap < 0 && errno != EACCES && errno != EPERM)
		return error_from_errno(errno, "cannot find physical addresses in %s",
					pagemap_path);
	if (pages->pagemap >= 0)
		TRY(translate(pages, pages, 1, &address));
	if (!address)
		return error_new(
			PMUSCOPE_ERROR_PERMISSION,
			"no privilege: the kernel shows physical addresses only to a process "
			"with CAP_SYS_ADMIN; run as root");
	return NULL;
}

/* The kernel may have fallen back on small pages, so it is the frames that decide. */
static struct pmuscope_error *keep_if_whole(struct huge_pages *pages, char *start)
{
	uint64_t addresses[HUGE_PAGE_SIZE / SMALLEST_PAGE_SIZE] = { 0 };
	size_t page_size = (size_t)getpagesize(), n = HUGE_PAGE_SIZE / page_size;
	*(volatile char *)start = 1;
	TRY(translate(pages, start, n, addresses));
	bool whole = addresses[0] && addresses[0] % HUGE_PAGE_SIZE == 0;
	for (size_t i = 1; whole && i < n; i++)
		whole = addresses[i] == addresses[0] + i * page_size;
	if (whole) {
		pages->starts[pages->n] = start;
		pages->addresses[pages->n++] = addresses[0];
	}
	return NULL;
}

static char *map_pages(struct huge_pages *pages, size_t slot, size_t n, int flags)
{
	void *start = mmap(NULL, n * HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
	if (start == MAP_FAILED)
		return NULL;
	pages->mappings[slot].size = n * HUGE_PAGE_SIZE;
	return pages->mappings[slot].start = start;
}

static struct pmuscope_error *take_reserved(struct huge_pages *pages, size_t wanted)
{
	char *start = NULL;
	while (wanted && !(start = map_pages(pages, 0, wanted, MAP_HUGETLB | MAP_HUGE_2_MIB)))
		wanted = wanted * 7 / 8;
	for (size_t i = 0; i < wanted; i++)
		TRY(keep_if_whole(pages, start + i * HUGE_PAGE_SIZE));
	return NULL;
}

static struct pmuscope_error *take_transparent(struct huge_pages *pages, size_t wanted,
					       const struct reporter *reporter)
{
	char *start = map_pages(pages, 1, wanted + 1, 0);
	if (!start)
		return error_from_errno(errno, "cannot allocate %zu MiB", 2 * wanted);
	start += -(uintptr_t)start % HUGE_PAGE_SIZE;
	if (madvise(start, wanted * HUGE_PAGE_SIZE, MADV_HUGEPAGE) < 0)
		return NULL;
	for (size_t i = 0; i < wanted; i++) {
		TRY(keep_if_whole(pages, start + i * HUGE_PAGE_SIZE));
		if (i % 64 == 63 || i + 1 == wanted)
			report_progress(reporter, "Allocating huge pages", i + 1, wanted);
	}
	return NULL;
}

struct pmuscope_error *huge_pages_create(size_t wanted, const struct reporter *reporter,
					 struct huge_pages **ret)
{
	AUTO(huge_pages) pages = calloc(1, sizeof(*pages));
	TRY_ALLOC(pages);
	TRY(open_pagemap(pages));
	TRY_ALLOC(wanted < SIZE_MAX / HUGE_PAGE_SIZE &&
		  (pages->starts = calloc(wanted, sizeof(*pages->starts))) &&
		  (pages->addresses = calloc(wanted, sizeof(*pages->addresses))));
	TRY(take_reserved(pages, wanted));
	if (pages->n < wanted)
		TRY(take_transparent(pages, wanted - pages->n, reporter));
	if (!pages->n)
		return error_new(
			PMUSCOPE_ERROR_UNSUPPORTED,
			"no huge pages: the kernel gave no page of 2 MiB. Reserve some with "
			"'sysctl vm.nr_hugepages=512', or write 'madvise' to "
			"/sys/kernel/mm/transparent_hugepage/enabled");
	*ret = TAKE(pages);
	return NULL;
}

struct pmuscope_error *huge_pages_check(const struct huge_pages *pages, size_t page)
{
	uint64_t address = 0;
	TRY(translate(pages, pages->starts[page], 1, &address));
	if (address != pages->addresses[page])
		return error_new(PMUSCOPE_ERROR_BUSY,
				 "the kernel moved a page while it was measured; reserved pages "
				 "('sysctl vm.nr_hugepages=512') stay in place");
	return NULL;
}
