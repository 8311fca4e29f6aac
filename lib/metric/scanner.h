/* Where the names in a formula end. */
#pragma once

#include "metric/formula.h"

bool is_name_character(char character);

/* The length of the name that TEXT starts with, quotes and escapes included; 0 if there is none. */
size_t scan_name(const char *text, const struct typed_names *typed);

/* The name that those LENGTH bytes stand for, in ARENA. */
char *unescape_name(struct arena *arena, const char *text, size_t length);
