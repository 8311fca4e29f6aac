/* Which CPU a file is for, where the file or its place says. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* A spelling for --model, in ARENA, or NULL in *RET. TEXT is the file's content, or NULL. */
struct pmuscope_error *guess_model(const char *path, const char *text, struct arena *arena,
				   const char **ret);
