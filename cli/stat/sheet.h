/* A count for each measure in each place, and the rows and metrics that they come to. */
#pragma once

#include "stat/measurement.h"

struct cell {
	struct count_value count;
	bool present; /* false: the event does not exist in this place, or in this pass */
	/* While runs are being added: how many had a value, and whether one lost its counter. */
	unsigned n_counted;
	bool any_lost;
};

/* Block 0 is the total, and block I + 1 is place I. */
struct sheet {
	const struct measurement *measurement;
	struct cell *cells;
	size_t n_blocks;
};

struct pmuscope_error *sheet_create(const struct measurement *measurement, struct arena *arena,
				    struct sheet *ret);
void sheet_clear(struct sheet *sheet);
void sheet_copy(struct sheet *copy, const struct sheet *original);

static inline struct cell *sheet_cell(const struct sheet *sheet, size_t block, size_t measure)
{
	return &sheet->cells[block * sheet->measurement->n_measures + measure];
}

/* The reasons are the counting's until sheet_keep_reasons() has copied them. */
void sheet_read(struct sheet *sheet, const struct counting *counting, enum count_span span);
struct pmuscope_error *sheet_keep_reasons(struct sheet *sheet, struct arena *arena,
					  struct word_list *kept);

/* Add runs to a clear sheet, then take their mean or, for passes, join them. */
void sheet_add(struct sheet *sum, const struct sheet *run);
void sheet_take_mean(struct sheet *sum);
void sheet_join_passes(struct sheet *sum);

/* Each repetition's values: for every block, a number for each measure and then each metric. */
struct history {
	double **runs;
	size_t n_runs;
};

struct snapshot {
	struct result_interval values;
	/* For each block and then each of the measurement's choices, the values of its metrics. */
	struct metric_value **evaluated;
};

/* All in ARENA. HISTORY may be NULL. */
struct pmuscope_error *snapshot_create(const struct sheet *sheet, uint64_t elapsed_ns,
				       const struct history *history, struct arena *arena,
				       struct snapshot *ret);

/* Adds one repetition. */
struct pmuscope_error *history_add(struct history *history, const struct sheet *sheet,
				   uint64_t elapsed_ns, struct arena *arena);
