#include "stat/sheet.h"

#include <string.h>

static size_t count_cells(const struct sheet *sheet)
{
	return sheet->n_blocks * sheet->measurement->n_measures;
}

struct pmuscope_error *sheet_create(const struct measurement *measurement, struct arena *arena,
				    struct sheet *ret)
{
	*ret = (struct sheet){ .measurement = measurement, .n_blocks = 1 + measurement->n_places };
	TRY_ALLOC(ret->cells = ARENA_NEW(arena, struct cell, count_cells(ret)));
	return NULL;
}

void sheet_clear(struct sheet *sheet)
{
	memset(sheet->cells, 0, count_cells(sheet) * sizeof(*sheet->cells));
}

void sheet_copy(struct sheet *copy, const struct sheet *original)
{
	memcpy(copy->cells, original->cells, count_cells(copy) * sizeof(*copy->cells));
}

void sheet_read(struct sheet *sheet, const struct counting *counting, enum count_span span)
{
	const struct measurement *measurement = sheet->measurement;
	for (size_t i = 0; i < measurement->n_measures; i++) {
		const struct measure *measure = &measurement->measures[i];
		const struct event *event = &measurement->plan->slots[measure->slots[0]].event;
		for (size_t block = 0; block < sheet->n_blocks; block++) {
			struct count_selection selection = { .span = span, .box = measure->box };
			if (block && event->pmu->role != PMU_TOOL) {
				const struct place *place = &measurement->places[block - 1];
				selection.thread = place->thread;
				if (event->modifiers.per_core && place->core.n)
					selection.cpus = &place->core;
				else if (place->cpus.n)
					selection.cpus = &place->cpus;
			}
			struct cell *cell = sheet_cell(sheet, block, i);
			cell->present = counting_sum(counting, measure->slots, measure->n_slots,
						     &selection, &cell->count);
			if (measurement->settings->no_scale && cell->count.status == COUNT_SCALED) {
				cell->count.value = cell->count.raw;
				cell->count.reason =
					"counted for a part of the time, and left so by "
					"--no-scale";
			}
		}
	}
}

struct pmuscope_error *sheet_keep_reasons(struct sheet *sheet, struct arena *arena,
					  struct word_list *kept)
{
	for (size_t i = 0; i < count_cells(sheet); i++) {
		const char **reason = &sheet->cells[i].count.reason;
		if (!*reason)
			continue;
		size_t found = 0;
		while (found < kept->n && strcmp(kept->words[found], *reason) != 0)
			found++;
		if (found == kept->n) {
			const char *copy = arena_strdup(arena, *reason);
			TRY_ALLOC(copy);
			TRY(word_list_add(arena, kept, copy));
		}
		*reason = kept->words[found];
	}
	return NULL;
}

static void add_saturating(uint64_t *sum, uint64_t more)
{
	if (__builtin_add_overflow(*sum, more, sum))
		*sum = UINT64_MAX;
}

static void add_cell(struct cell *sum, const struct cell *run)
{
	const struct count_value *count = &run->count;
	if (!count_status_has_value(count->status)) {
		sum->any_lost |= count->enabled_ns > 0;
		if (!sum->n_counted && (!sum->present || count->enabled_ns))
			sum->count = *count;
	} else if (!sum->n_counted++) {
		sum->count = *count;
	} else {
		add_saturating(&sum->count.value, count->value);
		add_saturating(&sum->count.raw, count->raw);
		add_saturating(&sum->count.enabled_ns, count->enabled_ns);
		add_saturating(&sum->count.running_ns, count->running_ns);
		if (count->status > sum->count.status) {
			sum->count.status = count->status;
			sum->count.reason = count->reason;
		}
	}
	sum->present = true;
}

void sheet_add(struct sheet *sum, const struct sheet *run)
{
	for (size_t i = 0; i < count_cells(sum); i++) {
		if (run->cells[i].present)
			add_cell(&sum->cells[i], &run->cells[i]);
	}
}

static void take_mean(struct cell *cell)
{
	struct count_value *count = &cell->count;
	if (!cell->n_counted)
		return;
	count->value = count_scale(count->value, 1, cell->n_counted);
	count->raw = count_scale(count->raw, 1, cell->n_counted);
	count->enabled_ns = count_scale(count->enabled_ns, 1, cell->n_counted);
	count->running_ns = count_scale(count->running_ns, 1, cell->n_counted);
	if (cell->any_lost && count->status <= COUNT_SCALED) {
		count->status = COUNT_SCALED;
		count->reason = "in some runs it never had a counter; the others stand in";
	}
}

void sheet_take_mean(struct sheet *sum)
{
	for (size_t i = 0; i < count_cells(sum); i++)
		take_mean(&sum->cells[i]);
}

void sheet_join_passes(struct sheet *sum)
{
	const struct measurement *measurement = sum->measurement;
	const struct plan *plan = measurement->plan;
	for (size_t i = 0; i < count_cells(sum); i++) {
		struct cell *cell = &sum->cells[i];
		size_t slot = measurement->measures[i % measurement->n_measures].slots[0];
		if (plan->groups[plan->slots[slot].group].every_pass) {
			take_mean(cell);
		} else if (cell->n_counted && cell->any_lost) {
			/* The core types of one row were in different passes, and one is missing.
			 */
			cell->count.status = COUNT_NOT_COUNTED;
			cell->count.reason = "on one type of core it never had a counter";
		}
	}
}
