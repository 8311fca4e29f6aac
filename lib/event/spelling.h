/* The forms that one event's spelling can take. */
#pragma once

#include "event/resolve.h"

/*
 * Adds the events that RESOLVER->typed names. With SUGGEST, the error for an unknown name has the
 * nearest ones. After an error the caller cuts the list back.
 */
struct pmuscope_error *spelling_add(struct resolver *resolver, bool suggest);

/* "mem:ADDRESS[/LENGTH][:rwx]", less its "mem:". *REST is what follows, from a colon or a slash. */
struct pmuscope_error *spelling_add_breakpoint(const struct resolver *resolver, char *spelling,
					       char **rest);

/* The error for NAME, which nothing defines. */
struct pmuscope_error *spelling_unknown_event(const struct resolver *resolver, const char *name,
					      const char *tracefs_problem);
struct pmuscope_error *spelling_unknown_pmu(const struct resolver *resolver, const char *name);

/* Takes cpu= out of TERMS, and keeps the events that were just added on those CPUs. */
struct pmuscope_error *spelling_take_cpus(const struct resolver *resolver,
					  struct typed_terms *terms);
