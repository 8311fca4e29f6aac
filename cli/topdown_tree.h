/* The top-down tree as text, for `topdown`, `stat --topdown` and `report`. */
#pragma once

#include "metric/metric.h"
#include "output.h"

/* The set's tree for each kind of core, with bars, the path to the bottleneck and its meaning. */
void print_topdown_nodes(FILE *out, const struct palette *palette, const struct metric_set *set,
			 const struct metric_value *values);
void print_metrics_outside_tree(FILE *out, const struct metric_set *set,
				const struct metric_value *values);

/* Both, in the form that struct stat_hooks takes. SELF is not used. */
void print_topdown_tree(void *self, FILE *out, const struct palette *palette,
			const struct metric_set *set, const struct metric_value *values);
