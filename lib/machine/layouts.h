/* The terms and names that Linux gives each PMU, for when there is no sysfs to ask. */
#pragma once

#include "machine/pmu.h"

/* Adds words of the form "umask=config:8-15". A later word replaces an earlier one of its name. */
void layout_formats(const struct cpu_identity *identity, const struct pmu *pmu, struct text *out);

struct layout_alias {
	char pmu[16]; /* empty for the core PMU */
	char name[24];
	char terms[32];
	uint32_t designs; /* of the core, a bit for each */
};

extern const struct layout_alias layout_aliases[];
extern const size_t n_layout_aliases;

/* True if the table has a row for exactly this PMU of this model. */
bool layout_names_pmu(const struct cpu_identity *identity, const char *name);

/* The names of Arm's common events by number, each with a blank after it. "-" counts nothing. */
extern const char arm_common_events[];
