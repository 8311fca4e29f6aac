/* The names nearest to one that was mistyped. */
#pragma once

#include "base/text.h"

enum {
	NEAREST_LIMIT = 3
};

/* Start as `{ .typed = word }`, then offer every candidate. The strings are borrowed. */
struct nearest_names {
	const char *typed;
	const char *names[NEAREST_LIMIT];
	unsigned distances[NEAREST_LIMIT];
	size_t n;
};

void nearest_names_offer(struct nearest_names *nearest, const char *candidate);

/* Adds "; did you mean 'a' or 'b'?", or nothing if no candidate was near. */
void nearest_names_describe(const struct nearest_names *nearest, struct text *out);
