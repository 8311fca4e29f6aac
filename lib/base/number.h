/* Numbers from text, whatever the locale. */
#pragma once

#include "base/macros.h"

/*
 * The whole of STRING as an unsigned number, with no sign, blank or overflow. BASE 0 means decimal,
 * or hex after 0x, and never octal; in base 16 the 0x is optional.
 */
MUST_CHECK bool parse_unsigned(const char *string, unsigned base, uint64_t *ret);

/* The same for the number that STRING starts with. Returns its end, or NULL. */
const char *scan_unsigned(const char *string, unsigned base, uint64_t *ret);

MUST_CHECK bool parse_double(const char *string, double *ret);
const char *scan_double(const char *string, double *ret);
