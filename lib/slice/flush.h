/* The only instructions that measuring a map needs. They are apart so that tests can watch them. */
#pragma once

#include <stdbool.h>

#if defined(__x86_64__) || defined(__i386__)
#define CAN_FLUSH_LINES true
#else
#define CAN_FLUSH_LINES false
#endif

/* Loads the line and flushes it from every cache, so many times. Each is a lookup in its slice. */
void flush_line(const volatile char *line, unsigned times);
