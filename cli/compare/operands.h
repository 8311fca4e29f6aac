/* What the two operands of `compare` are: saved results, or commands. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum operand_kind {
	OPERAND_UNKNOWN,
	OPERAND_FILE,
	OPERAND_COMMAND,
};

/* An error unless both are plainly of the same kind. */
struct pmuscope_error *classify_operands(char *const *operands, struct arena *arena,
					 enum operand_kind *ret);

/*
 * The words of LINE, ending with NULL. Quotes and backslashes work as in a shell; what else a shell
 * would act on is an error.
 */
struct pmuscope_error *split_command(const char *line, struct arena *arena, char ***ret);
