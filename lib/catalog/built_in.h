/* Definitions from the tables in data/. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "definition/definition.h"
#include "machine/identity.h"

/* Adds to SET the built-in events that this CPU has. */
struct pmuscope_error *built_in_events(const struct cpu_identity *identity, struct arena *arena,
				       struct definition_set *set);
