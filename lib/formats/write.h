/* Writing definitions in any of the four formats, with an account of what did not fit. */
#pragma once

#include "base/text.h"
#include "formats/formats.h"

struct write_request {
	enum definition_format format;
	const struct definition_set *set;
	const char *title; /* one line on where the definitions come from */
	/*
	 * Writes only this PMU's definitions. NULL: all, or where a format holds one core's events,
	 * those of the big core.
	 */
	const char *pmu;
	enum core_design design; /* DESIGN_UNKNOWN if the definitions are for no known CPU */
	uint32_t general_counters; /* that the CPU has; 0 likewise */
};

enum loss_kind {
	LOSS_EVENT, /* left out */
	LOSS_METRIC, /* left out */
	LOSS_FIELD, /* written, but without something */
	LOSS_CAVEAT, /* written whole, but the format's own tool cannot use it */
};

struct loss {
	enum loss_kind kind;
	const char *reason; /* for LOSS_FIELD, what is missing */
	const char **names;
	size_t n_names;
};

struct write_report {
	size_t n_events, n_metrics; /* written */
	struct loss *losses;
	size_t n_losses;
};

/*
 * Replaces OUT with the file, or with nothing if nothing fits. The text is read back and compared
 * with the set, so the report, which is in ARENA, has everything that reading the file will not
 * give again.
 */
struct pmuscope_error *formats_write(const struct write_request *request, struct arena *arena,
				     struct text *out, struct write_report *ret);
