/* Assembly text to machine code, through the GNU assembler. */
#pragma once

#include "base/arena.h"
#include "base/reporter.h"
#include "bench/program.h"

#define SNIPPET_SIZE_LIMIT ((size_t)32 << 20)

struct assembler {
	const struct isa *isa;
	const char *program; /* looked for in PATH */
	double time_limit; /* seconds */
	const struct reporter *reporter;
};

/* ORIGIN is what messages call the text. The bytes are in ARENA. */
struct pmuscope_error *assemble(const struct assembler *assembler, const char *origin,
				const char *text, struct arena *arena, struct snippet *ret);
