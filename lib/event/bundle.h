/* Events whose counts are combined, and so are best counted at the same time. */
#pragma once

#include "base/macros.h"

/* What a metric's definition says against counting its events together. */
enum bundle_grouping {
	BUNDLE_TOGETHER,
	BUNDLE_APART, /* NO_GROUP_EVENTS */
	BUNDLE_APART_WITH_WATCHDOG, /* NO_GROUP_EVENTS_NMI, NO_NMI_WATCHDOG */
	BUNDLE_APART_WITH_SMT, /* NO_GROUP_EVENTS_SMT */
};

struct event_bundle {
	const size_t *events; /* indexes into an event_list; any PMUs, repeats allowed */
	size_t n_events;
	const char *name; /* for messages; may be NULL */
	enum bundle_grouping grouping;
};
