/*
 * A kernel with perf_event_open(2) and any PMUs that a test describes. It follows the manual page:
 * groups are checked on an empty PMU, run all or nothing, and take turns; pinned ones go first.
 *
 * A description has one statement a line, a word and then KEY=VALUE settings:
 *
 *   machine  vendor=GenuineIntel family=6 model=0x5e cpus=4 packages=1 smt=0 hypervisor=0
 *            midr=0        not 0: an arm64 CPU, in place of the first three
 *            watchdog=0    1: the watchdog holds the cycle counter, or else counter 0
 *            step=1000000000    nanoseconds that pass in each round of reads; 0: none
 *            late=0        nanoseconds for which each event was enabled before it first ran
 *   access   paranoid=-1 perfmon=0 admin=0 lockdown=0 seccomp=ERRNO (0: no filter)
 *   core     name=cpu type=4 general=4 fixed=3 cpus=LIST
 *            taken=MASK    general counters that someone else's pinned events hold
 *            share=100     the percentage of its time that a task spends on this type of core
 *   uncore   name=uncore_cha type=20 general=4 cpus=0 taken=MASK boxes=1
 *   event    Selects by pmu=NAME (a kind, a box or "software") config=CODE cpu=N thread=N; sets
 *            rate=1000000  events in each second of running; kernel=0 more in kernel mode
 *            counters=MASK the general counters that it may use
 *            refuse=ERRNO
 *            Later statements win. Generic events have Intel's codes (cycles 0x3c, instructions
 *            0xc0, branches 0xc4), and cache events 0xca000000 plus their config.
 *
 * With no core statement there is no core PMU.
 */
#pragma once

#include <stdio.h>

#include "base/kernel.h"

struct fake_perf;

/* Aborts if DESCRIPTION is malformed. */
struct fake_perf *fake_perf_create(const char *description);
void fake_perf_destroy(struct fake_perf *fake);

/* Applies further statements. */
void fake_perf_describe(struct fake_perf *fake, const char *description);

/* It has no MSR device. */
const struct kernel *fake_perf_kernel(struct fake_perf *fake);

/* Writes the sys/ and proc/ of this machine under DIRECTORY, leaving alone what is there. */
void fake_perf_write_root(const struct fake_perf *fake, const char *directory);

/* Writes one line of JSON to LOG for each perf_event_open(). */
void fake_perf_log_to(struct fake_perf *fake, FILE *log);

/* Lets the enabled events run. */
void fake_perf_advance(struct fake_perf *fake, uint64_t ns);

struct fake_perf_calls {
	size_t opens, controls, reads, closes;
	size_t open_now;
};

struct fake_perf_calls fake_perf_calls(const struct fake_perf *fake);

/* What the descriptor was opened with. */
const struct perf_event_attr *fake_perf_attr(const struct fake_perf *fake, int fd);
