/* The part of an ELF object file that a benchmark needs. */
#pragma once

#include "base/error.h"
#include "bench/isa.h"

struct object_code {
	const char *bytes; /* of the text section, within the file's bytes */
	size_t size;
	/* If the code needs a linker: the symbol that it refers to first, or "" for a section. */
	const char *unresolved;
};

struct pmuscope_error *object_read(const struct isa *isa, const char *file, size_t size,
				   struct object_code *ret);
