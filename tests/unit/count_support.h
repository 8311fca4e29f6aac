/* A fake machine, with events planned and opened on it. */
#pragma once

#include "count/count.h"
#include "fake/perf_kernel.h"
#include "unit/support.h"

#define HYBRID(big_share, small_share)                                                \
	"machine model=0x97\n"                                                        \
	"core name=cpu_core type=4 general=8 fixed=4 cpus=0-1 share=" #big_share "\n" \
	"core name=cpu_atom type=10 general=6 fixed=3 cpus=2-3 share=" #small_share "\n"

enum {
	SECOND = 1000000000
};

struct rig {
	struct fake_perf *fake;
	struct machine *machine;
	struct catalog *catalog;
	struct event_list list;
	struct plan *plan;
	struct counting_options options; /* all passes, on the calling thread, until changed */
	struct counting *counting;
};

void rig_release(struct rig *rig);
#define AUTO_RIG CLEANUP(rig_release) struct rig

/* DESCRIPTION is the fake kernel's, or NULL for the running one. */
struct rig rig_create(const char *description, const char *events);

/* Plans, if that has not been done, and opens. */
struct pmuscope_error *rig_open(struct rig *rig);

/* Opens, enables, disables and reads: on the fake kernel, a run of one second. */
void rig_run(struct rig *rig);

/* The sum over the core types for the spelling with this number. */
struct count_value rig_select(const struct rig *rig, size_t request,
			      struct count_selection selection);

static inline struct count_value rig_total(const struct rig *rig, size_t request)
{
	return rig_select(rig, request, (struct count_selection){ 0 });
}

#define assert_count(count, expected_status, expected_value)                            \
	do {                                                                            \
		struct count_value count_ = (count);                                    \
		assert_string_equal(count_status_name(count_.status), expected_status); \
		assert_int_equal(count_.value, expected_value);                         \
	} while (0)

#define assert_mentions(text, words) check_mentions(text, words, __FILE__, __LINE__)
void check_mentions(const char *text, const char *words, const char *file, int line);
