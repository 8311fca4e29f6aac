/*
 * A fake x86 machine behind /dev/cpu/N/msr, written from the register descriptions. A counter
 * counts only when properly enabled and wraps at its true width; reserved bits and unknown
 * registers fault. The state is a mapped file in the machine's root, so it outlives a process that
 * is killed.
 *
 * In one tick a core event occurs as many times as its code says (umask << 8 | event), or, if it
 * uses an extra register, as that register's value says. On a Pentium it occurs code + 100 *
 * counter times and lasts 1000 clocks more than that.
 */
#pragma once

#include "base/kernel.h"

enum {
	FAKE_CPU_LIMIT = 32,
	FAKE_REGISTER_LIMIT = 96,
	FAKE_LOG_LIMIT = 512,
};

/* All zero is a machine that works. */
struct fake_faults {
	int64_t open_errno, write_errno;
	int64_t fail_at; /* this access, counting from 1, fails with EIO */
	int64_t fail_from; /* this one and all after it */
	int64_t signal_at, signal_number; /* raised just after that access */
	int64_t drop_writes;
	int64_t allowlist; /* only msr_safe opens, and refuses the register at DENIED_ADDRESS */
	int64_t denied_address;
	int64_t kept_bits; /* of every register: outside msr_safe's write mask */
	int64_t lookups_per_read; /* each read of a counter of box B adds B + 1 times as many */
	int64_t ticks_per_read; /* in user mode, before each read of a core's counter */
};

struct fake_access {
	int cpu;
	uint32_t address;
	uint64_t value;
};

struct fake_registers;

/*
 * Writes a root for --sysroot. MODEL is a name from fake_models[], and CORES the number of CPUs.
 * The machine has a slice for each core. NULL on a failure.
 */
struct fake_registers *fake_registers_create(const char *root, const char *model, unsigned cores);
struct fake_registers *fake_registers_attach(const char *root);
void fake_registers_destroy(struct fake_registers *fake);

/* Requests for perf events go to the real kernel. */
const struct kernel *fake_registers_kernel(struct fake_registers *fake);
struct fake_faults *fake_registers_faults(struct fake_registers *fake);

/* As another user of the machine would, with no fault. The register must exist. */
uint64_t *fake_register(struct fake_registers *fake, int cpu, uint32_t address);

void fake_registers_run(struct fake_registers *fake, int cpu, uint64_t user_ticks,
			uint64_t kernel_ticks);
void fake_registers_look_up(struct fake_registers *fake, unsigned slice, uint64_t times);

/* Every register but the counters, in RET. Returns how many. */
size_t fake_registers_controls(struct fake_registers *fake,
			       struct fake_access ret[(FAKE_CPU_LIMIT + 1) * FAKE_REGISTER_LIMIT]);

/* The first FAKE_LOG_LIMIT writes that were asked for, whether or not they succeeded. */
const struct fake_access *fake_registers_writes(struct fake_registers *fake, size_t *n_ret);

/* Reads and writes so far. May be reset. */
int64_t *fake_registers_accesses(struct fake_registers *fake);
