/* A name that is defined twice means its first definition. */
#pragma once

#include "formats/formats.h"

/* Renames to NAME#2, NAME#3... the repeats among what the set has gained since BEFORE. */
struct pmuscope_error *number_repeated_names(const struct read_target *target,
					     const struct definition_set *before);
