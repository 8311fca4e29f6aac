/* What the files of the fake registers share. */
#pragma once

#include "fake/registers.h"

enum fake_core {
	CORE_P5,
	CORE_CYRIX,
	CORE_INTEL,
	CORE_INTEL_V6,
	CORE_AMD_LEGACY,
	CORE_AMD,
	CORE_AMD_V2,
};

enum fake_uncore {
	BOXES_NONE,
	BOXES_SNB,
	BOXES_SKL,
	BOXES_ICL,
	BOXES_ADL,
};

struct fake_model {
	const char *name, *vendor, *flags;
	unsigned family, model;
	enum fake_core core;
	unsigned n_general, fixed_mask, width;
	uint64_t more_select_bits;
	enum fake_uncore uncore;
	bool metrics;
	bool hybrid; /* the upper half of the CPUs are small: six counters, three fixed */
};

const struct fake_model *fake_model_named(const char *name);

enum fake_role {
	ROLE_CONTROL,
	ROLE_READ_ONLY,
	ROLE_COUNTER,
	ROLE_SIGN_EXTENDING_COUNTER,
};

struct fake_register {
	uint64_t value, valid_bits;
	uint32_t address, role;
};

struct fake_bank {
	struct fake_register registers[FAKE_REGISTER_LIMIT];
	uint64_t n;
};

/* The mapped file. */
struct fake_state {
	char model[32];
	uint64_t n_cpus;
	struct fake_faults faults;
	int64_t accesses;
	struct fake_bank cpus[FAKE_CPU_LIMIT], package;
	struct fake_access log[FAKE_LOG_LIMIT];
	uint64_t n_logged;
};

struct fake_registers {
	struct kernel kernel;
	const struct fake_model *model;
	struct fake_state *state;
};

/* Gives the machine its registers, with the values that Linux leaves in them. */
void fake_build(struct fake_registers *fake);
struct fake_register *fake_find(struct fake_registers *fake, int cpu, uint32_t address);

/* The box with a counter at ADDRESS, or -1. */
int fake_box_of_counter(const struct fake_registers *fake, uint32_t address);
