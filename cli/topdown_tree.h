/* The top-down tree as text, for `topdown`, `stat --topdown` and `report`. */
#pragma once

#include "metric/metric.h"
#include "output.h"

/*
 * Prints the set's tree for each kind of core, with bars, the path to the bottleneck and what it
 * means; then any metric outside the tree. It suits struct stat_hooks, and does not use SELF.
 */
void print_topdown_tree(void *self, FILE *out, const struct palette *palette,
			const struct metric_set *set, const struct metric_value *values);
