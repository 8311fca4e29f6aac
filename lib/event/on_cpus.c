/* perf's term cpu=, with which Linux's metrics count the TSC on one type of core. */
#include <string.h>

#include "event/spelling.h"

/* None in *RET: every CPU, or those of a PMU that is only described. */
static struct pmuscope_error *cpus_called(struct event_list *list, const char *spelling,
					  struct cpu_list *ret)
{
	if (*spelling >= '0' && *spelling <= '9')
		return cpu_list_parse(&list->arena, spelling, ret);
	struct targets cores;
	TRY(targets_named(list, spelling, &cores));
	if (cores.n != 1 || cores.items[0].pmu->role != PMU_CORE)
		return error_new(
			PMUSCOPE_ERROR_INVALID,
			"cpu= needs a CPU, a range or a type of core that is here, not '%s'",
			spelling);
	*ret = cores.items[0].n_boxes ? cores.items[0].boxes[0].cpus : (struct cpu_list){ 0 };
	return NULL;
}

static struct pmuscope_error *keep_on_cpus(struct event_list *list, const char *spelling,
					   struct event *event)
{
	/* The time on other CPUs could not be told from the time without a counter. */
	if (event->pmu->role != PMU_OTHER || event->n_boxes > 1 || event->on_cpus)
		return error_new(PMUSCOPE_ERROR_INVALID,
				 "cpu= may stand once, on a PMU with no counters to share, such as "
				 "msr; choose CPUs with -C");
	struct pmu_box *box = ARENA_NEW(&list->arena, struct pmu_box, 1);
	TRY_ALLOC(box);
	event->on_cpus = spelling;
	if (event->n_boxes) {
		*box = event->boxes[0];
		event->boxes = box;
	}
	return cpus_called(list, spelling, &box->cpus);
}

struct pmuscope_error *spelling_take_cpus(const struct resolver *resolver,
					  struct typed_terms *terms)
{
	size_t kept = 0;
	for (size_t i = 0; i < terms->n; i++) {
		struct typed_term term = terms->items[i];
		if (!term.value || !equal_ignoring_case(term.name, "cpu")) {
			terms->items[kept++] = term;
			continue;
		}
		for (size_t e = resolver->first; e < resolver->list->n_events; e++)
			TRY(keep_on_cpus(resolver->list, term.value, &resolver->list->events[e]));
	}
	terms->n = kept;
	return NULL;
}
