#include "slice/flush.h"

void flush_line(const volatile char *line, unsigned times)
{
	for (unsigned i = 0; i < times; i++) {
		(void)*line;
#if defined(__x86_64__) || defined(__i386__)
		/* Without the fences the next load may be served before the line has gone. */
		__asm__ volatile("mfence; clflush %0; mfence; lfence" : : "m"(*line) : "memory");
#endif
	}
}
