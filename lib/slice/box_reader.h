/* What the two ways of reading boxes have in common. For boxes*.c alone. */
#pragma once

#include "slice/boxes.h"

struct box_reader {
	/* Adds the boxes, by socket and number, and sets N_PRESENT. */
	struct pmuscope_error *(*find)(struct boxes *boxes);
	struct pmuscope_error *(*start)(struct boxes *boxes);
	struct pmuscope_error *(*read)(struct boxes *boxes, uint64_t *counts);
	struct pmuscope_error *(*check)(struct boxes *boxes);
	/* Is also called after a failure to start. */
	struct pmuscope_error *(*stop)(struct boxes *boxes);
};

/* The state of the box with the same index. */
struct box_counter {
	const struct pmu_box *pmu_box;
	int fd;
	uint32_t address;
	uint64_t last, total;
	uint64_t missed_ns; /* by the kernel's times, before the first reading */
};

struct boxes {
	struct event_list list; /* its arena holds everything here */
	struct machine *machine;
	struct boxes_options options;
	const struct box_reader *reader;
	const struct event *event;
	struct box_layout layout;
	struct box *all;
	struct box_counter *counters;
	struct msr_guard *guard;
	bool running;
};

extern const struct box_reader perf_box_reader, msr_box_reader;

struct pmuscope_error *boxes_add(struct boxes *boxes, struct box box,
				 const struct pmu_box *pmu_box);

/* The package that holds CPU, or OTHERWISE if the topology does not list it. */
struct pmuscope_error *socket_of_cpu(struct machine *machine, int cpu, int otherwise, int *ret);
