/* Whole files in and out. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define MEBIBYTES(n) ((size_t)(n) << 20)

/* Replaces CONTENT with the bytes of PATH, which may be a pipe. More than LIMIT is an error. */
struct pmuscope_error *file_read_bytes(const char *path, size_t limit, struct text *content);

/* The same, then text_normalise(). */
struct pmuscope_error *file_read_text(const char *path, size_t limit, struct text *content);

/* Leaves UTF-8 with no byte-order mark and "\n" line ends. A NUL is an error that names PATH. */
struct pmuscope_error *text_normalise(const char *path, struct text *content);

/*
 * Gives PATH this content, or on any failure leaves it as it was. A device or a pipe, which
 * cannot be replaced, is written to.
 */
struct pmuscope_error *file_replace(const char *path, const void *bytes, size_t length);

/* Like mkdir -p. */
struct pmuscope_error *make_directories(const char *path);
