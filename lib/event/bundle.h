/* Events whose counts are combined, and so are best counted at the same time. */
#pragma once

#include "base/macros.h"

struct event_bundle {
	const size_t *events; /* indexes into an event_list; any PMUs, repeats allowed */
	size_t n_events;
	const char *name; /* for messages; may be NULL */
};
