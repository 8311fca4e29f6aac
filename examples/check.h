/* What the examples do with an error. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>

#include <pmuscope.h>

static inline void check(struct pmuscope_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", pmuscope_error_message(error));
	pmuscope_error_destroy(error);
	exit(EXIT_FAILURE);
}

#endif
