/* Something to count, even on a machine with no hardware counters. */
#ifndef WORK_H
#define WORK_H

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Causes one page fault for each page. */
static inline void touch_pages(size_t n)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	void *memory =
		mmap(NULL, n * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		abort();
	madvise(memory, n * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < n; i++)
		((volatile char *)memory)[i * page] = 1;
	munmap(memory, n * page);
}

#endif
