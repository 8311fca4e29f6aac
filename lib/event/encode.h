/* Puts terms where an event's PMU wants them. */
#pragma once

#include "event/syntax.h"

/* Sets the encoding, scale and unit of EVENT, whose PMU is already chosen. */
struct pmuscope_error *encode_definition(struct event *event,
					 const struct event_definition *definition);

/* USER_TERMS must supply whatever the alias leaves open with "=?". */
struct pmuscope_error *encode_alias(struct event *event, const struct pmu_alias *alias,
				    const struct typed_terms *user_terms);

/* Each term replaces what was in its bits. A name= is borrowed, not copied. */
struct pmuscope_error *encode_typed_terms(struct event *event, const struct typed_terms *terms);

/* True if NAME is a term that PMU, or every PMU, has. */
struct pmuscope_error *encode_knows_term(const struct pmu *pmu, const char *name, bool *ret);
