/* Which registers each fake CPU has, and when they count. */
#include "fake/register_model.h"

#include <string.h>

#define ANY BIT(21)
#define TSX (BIT(32) | BIT(33))
#define INTEL "GenuineIntel"
#define AMD "AuthenticAMD"

/* clang-format off */
static const struct fake_model fake_models[] = {
	{ "pentium", INTEL, "fpu tsc msr", 5, 2, CORE_P5, 2, 0, 40, 0, BOXES_NONE, false, false },
	{ "pentium-mmx", INTEL, "fpu tsc msr mmx", 5, 4, CORE_P5, 2, 0, 40, 0, BOXES_NONE, false, false },
	{ "cyrix", "CyrixInstead", "fpu tsc msr mmx", 6, 2, CORE_CYRIX, 2, 0, 48, 0, BOXES_NONE, false, false },
	{ "core2", INTEL, "msr", 6, 0x17, CORE_INTEL, 2, 0x7, 40, 0, BOXES_NONE, false, false },
	{ "sandybridge", INTEL, "msr", 6, 0x2a, CORE_INTEL, 4, 0x7, 48, ANY, BOXES_SNB, false, false },
	{ "haswell", INTEL, "msr", 6, 0x3c, CORE_INTEL, 4, 0x7, 48, ANY | TSX, BOXES_SNB, false, false },
	{ "haswellx", INTEL, "msr", 6, 0x3f, CORE_INTEL, 4, 0x7, 48, ANY | TSX, BOXES_NONE, false, false },
	{ "skylake", INTEL, "msr", 6, 0x5e, CORE_INTEL, 4, 0x7, 48, ANY | TSX, BOXES_SKL, false, false },
	{ "coffeelake", INTEL, "msr", 6, 0x9e, CORE_INTEL, 4, 0x7, 48, ANY | TSX, BOXES_SKL, false, false },
	{ "cometlake", INTEL, "msr", 6, 0xa5, CORE_INTEL, 4, 0x7, 48, ANY, BOXES_SKL, false, false },
	{ "icelake", INTEL, "msr", 6, 0x7e, CORE_INTEL, 8, 0xf, 48, 0, BOXES_ICL, true, false },
	{ "rocketlake", INTEL, "msr", 6, 0xa7, CORE_INTEL, 8, 0xf, 48, 0, BOXES_ICL, true, false },
	{ "sapphirerapids", INTEL, "msr", 6, 0x8f, CORE_INTEL, 8, 0xf, 48, TSX, BOXES_NONE, true, false },
	{ "alderlake", INTEL, "msr", 6, 0x97, CORE_INTEL, 8, 0xf, 48, 0, BOXES_ADL, true, true },
	{ "raptorlake", INTEL, "msr", 6, 0xb7, CORE_INTEL, 8, 0xf, 48, 0, BOXES_ADL, true, true },
	{ "clearwaterforest", INTEL, "msr", 6, 0xdd, CORE_INTEL_V6, 8, 0x77, 48, BIT(36) | UINT64_C(0xff) << 40,
	  BOXES_NONE, false, false },
	{ "unknown", INTEL, "msr", 6, 0xfe, CORE_INTEL, 8, 0xf, 48, 0, BOXES_NONE, false, false },
	{ "k10", AMD, "msr", 16, 4, CORE_AMD_LEGACY, 4, 0, 48, 0, BOXES_NONE, false, false },
	{ "zen3", AMD, "msr", 25, 0x21, CORE_AMD, 6, 0, 48, 0, BOXES_NONE, false, false },
	{ "zen4", AMD, "msr", 25, 0x11, CORE_AMD_V2, 6, 0, 48, 0, BOXES_NONE, false, false },
};

static const struct {
	uint32_t global, select, counter, stride;
	unsigned most;
} uncores[] = {
	[BOXES_SNB] = { 0x391, 0x700, 0x706, 0x10, 4 },
	[BOXES_SKL] = { 0xe01, 0x700, 0x706, 0x10, 8 },
	[BOXES_ICL] = { 0xe01, 0x700, 0x702, 8, 8 },
	[BOXES_ADL] = { 0x2ff0, 0x2000, 0x2002, 8, 12 },
};

static const struct {
	uint32_t select, counter, fixed, stride, global;
} cores[] = {
	[CORE_INTEL] = { 0x186, 0xc1, 0x309, 1, 0x38f },
	[CORE_INTEL_V6] = { 0x1901, 0x1900, 0x1980, 4, 0x38f },
	[CORE_AMD_LEGACY] = { 0xc0010000, 0xc0010004, 0, 1, 0 },
	[CORE_AMD] = { 0xc0010200, 0xc0010201, 0, 2, 0 },
	[CORE_AMD_V2] = { 0xc0010200, 0xc0010201, 0, 2, 0xc0000301 },
};
/* clang-format on */

const struct fake_model *fake_model_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(fake_models); i++) {
		if (strcmp(fake_models[i].name, name) == 0)
			return &fake_models[i];
	}
	return NULL;
}

static struct fake_register *find_in(struct fake_bank *bank, uint32_t address)
{
	for (size_t i = 0; i < bank->n; i++) {
		if (bank->registers[i].address == address)
			return &bank->registers[i];
	}
	return NULL;
}

struct fake_register *fake_find(struct fake_registers *fake, int cpu, uint32_t address)
{
	struct fake_register *own = find_in(&fake->state->cpus[cpu], address);
	return own ? own : find_in(&fake->state->package, address);
}

static void add(struct fake_bank *bank, uint32_t address, enum fake_role role, uint64_t valid_bits,
		uint64_t value)
{
	bank->registers[bank->n++] = (struct fake_register){ value, valid_bits, address, role };
}

/* Counters start just short of their top, so that every test crosses a wrap. */
static void add_counter(struct fake_bank *bank, uint32_t address, enum fake_role role,
			unsigned width)
{
	add(bank, address, role, low_bits(width), low_bits(width) - 5);
}

static void build_pentium(struct fake_bank *bank, const struct fake_model *model)
{
	add(bank, 0x11, ROLE_CONTROL, model->core == CORE_CYRIX ? 0x07ff07ff : 0x03ff03ff, 0);
	add_counter(bank, 0x12, ROLE_COUNTER, model->width);
	add_counter(bank, 0x13, ROLE_COUNTER, model->width);
}

static void build_intel(struct fake_bank *bank, const struct fake_model *model, bool small)
{
	unsigned n_general = small ? 6 : model->n_general, fixed = small ? 0x7 : model->fixed_mask;
	uint32_t stride = cores[model->core].stride;
	uint64_t fixed_bits = 0;
	for (unsigned i = 0; i < n_general; i++) {
		/* The first has the code that Linux leaves behind when it stops an event. */
		add(bank, cores[model->core].select + i * stride, ROLE_CONTROL,
		    0xffdfffff | model->more_select_bits, i ? 0 : 0x1300c4);
		add_counter(bank, cores[model->core].counter + i * stride,
			    model->core == CORE_INTEL ? ROLE_SIGN_EXTENDING_COUNTER : ROLE_COUNTER,
			    model->width);
	}
	for (unsigned i = 0; i < 8; i++) {
		if (!(fixed & BIT(i)))
			continue;
		add_counter(bank, cores[model->core].fixed + i * stride, ROLE_COUNTER,
			    model->width);
		fixed_bits |= (model->more_select_bits & ANY ? UINT64_C(0xf) : 0xb) << 4 * i;
	}
	bool metrics = model->metrics && !small;
	add(bank, 0x38d, ROLE_CONTROL, fixed_bits, 0);
	add(bank, 0x38f, ROLE_CONTROL,
	    low_bits(n_general) | (uint64_t)fixed << 32 | (metrics ? BIT(48) : 0), 0);
	if (metrics)
		add(bank, 0x329, ROLE_COUNTER, UINT64_MAX, 0x01020304);
	if (model->width == 40)
		return;
	add(bank, 0x1a6, ROLE_CONTROL, 0x3fffffffff, 0x10001);
	add(bank, 0x1a7, ROLE_CONTROL, 0x3fffffffff, 0);
	add(bank, 0x3f6, ROLE_CONTROL, 0xffff, 0);
	if (model->model >= 0x5e && !small && model->core == CORE_INTEL)
		add(bank, 0x3f7, ROLE_CONTROL, 0x7fff1f, 0);
}

static void build_amd(struct fake_bank *bank, const struct fake_model *model)
{
	uint32_t stride = cores[model->core].stride;
	for (unsigned i = 0; i < model->n_general; i++) {
		add(bank, cores[model->core].select + i * stride, ROLE_CONTROL, 0x30fffdfffff, 0);
		add_counter(bank, cores[model->core].counter + i * stride, ROLE_COUNTER, 48);
	}
	if (model->core == CORE_AMD_V2)
		add(bank, 0xc0000301, ROLE_CONTROL, 0x3f, 0);
}

static void build_zen_uncore(struct fake_bank *bank, const struct fake_model *model)
{
	for (uint32_t i = 0; i < 6; i++) {
		add(bank, 0xc0010230 + 2 * i, ROLE_CONTROL, 0x0307dc000040ffff, 0);
		add_counter(bank, 0xc0010231 + 2 * i, ROLE_COUNTER, 48);
	}
	for (uint32_t i = 0; i < 4; i++) {
		add(bank, 0xc0010240 + 2 * i, ROLE_CONTROL,
		    model->core == CORE_AMD_V2 ? 0x3f0f40ffff : 0x1800000f0040ffff, 0);
		add_counter(bank, 0xc0010241 + 2 * i, ROLE_COUNTER, 48);
	}
}

static unsigned count_boxes(const struct fake_registers *fake)
{
	unsigned most = uncores[fake->model->uncore].most;
	return fake->state->n_cpus < most ? (unsigned)fake->state->n_cpus : most;
}

static uint32_t box_select(enum fake_uncore uncore, unsigned box)
{
	if (uncore == BOXES_SKL && box == 7)
		return 0xf70;
	return uncores[uncore].select + box * uncores[uncore].stride;
}

static uint32_t box_counter(enum fake_uncore uncore, unsigned box)
{
	if (uncore == BOXES_SKL && box == 7)
		return 0xf76;
	return uncores[uncore].counter + box * uncores[uncore].stride;
}

int fake_box_of_counter(const struct fake_registers *fake, uint32_t address)
{
	for (unsigned box = 0; box < count_boxes(fake); box++) {
		if (address - box_counter(fake->model->uncore, box) < 2)
			return (int)box;
	}
	return -1;
}

static void build_boxes(struct fake_registers *fake)
{
	struct fake_bank *bank = &fake->state->package;
	enum fake_uncore uncore = fake->model->uncore;
	unsigned n_boxes = count_boxes(fake);
	add(bank, 0x396, ROLE_READ_ONLY, 0, n_boxes + (uncore <= BOXES_SKL));
	add(bank, uncores[uncore].global, ROLE_CONTROL, 0xe000001f, 0);
	for (unsigned box = 0; box < n_boxes; box++) {
		for (uint32_t i = 0; i < 2; i++) {
			add(bank, box_select(uncore, box) + i, ROLE_CONTROL,
			    uncore == BOXES_ADL ? 0x3fd4ffff : 0x1fd4ffff, 0);
			add_counter(bank, box_counter(uncore, box) + i, ROLE_COUNTER, 44);
		}
	}
}

void fake_build(struct fake_registers *fake)
{
	const struct fake_model *model = fake->model;
	for (size_t cpu = 0; cpu < fake->state->n_cpus; cpu++) {
		struct fake_bank *bank = &fake->state->cpus[cpu];
		if (model->core <= CORE_CYRIX)
			build_pentium(bank, model);
		else if (model->core <= CORE_INTEL_V6)
			build_intel(bank, model, model->hybrid && cpu >= fake->state->n_cpus / 2);
		else
			build_amd(bank, model);
	}
	if (model->core >= CORE_AMD)
		build_zen_uncore(&fake->state->package, model);
	if (model->uncore)
		build_boxes(fake);
}

struct running {
	struct fake_registers *fake;
	int cpu;
	uint64_t user_ticks, kernel_ticks;
};

static uint64_t value_of(const struct running *run, uint32_t address)
{
	const struct fake_register *found = fake_find(run->fake, run->cpu, address);
	return found ? found->value : 0;
}

static void gain(const struct running *run, uint32_t address, uint64_t amount)
{
	struct fake_register *counter = fake_find(run->fake, run->cpu, address);
	if (counter)
		counter->value = (counter->value + amount) & counter->valid_bits;
}

static uint64_t ticks(const struct running *run, bool user, bool kernel)
{
	return (user ? run->user_ticks : 0) + (kernel ? run->kernel_ticks : 0);
}

static void run_pentium(const struct running *run)
{
	for (uint32_t i = 0; i < 2; i++) {
		uint64_t half = value_of(run, 0x11) >> 16 * i;
		uint64_t rate = (half & 0x3f) + (half & 0x400 ? 0x40 : 0) + UINT64_C(100) * i;
		rate += half & 0x100 ? 1000 : 0;
		gain(run, 0x12 + i, rate * ticks(run, half & 0x80, half & 0x40));
	}
}

static uint64_t intel_rate(const struct running *run, uint64_t select)
{
	switch (select & 0xffff) {
	case 0x01b7:
	case 0x012a:
		return value_of(run, 0x1a6);
	case 0x01bb:
	case 0x02b7:
	case 0x012b:
		return value_of(run, 0x1a7);
	case 0x01cd:
		return value_of(run, 0x3f6);
	case 0x01c6:
		return value_of(run, 0x3f7);
	default:
		return select & 0xffff;
	}
}

/* A large increment is lost unless the odd neighbour holds the Merge event. */
static uint64_t amd_rate(const struct running *run, uint64_t select, unsigned counter)
{
	uint64_t event = (select & 0xff) | (select >> 32 & 0xf) << 8;
	if (event == 0x003 && run->fake->model->family >= 0x17 &&
	    (counter % 2 || value_of(run, 0xc0010202 + 2 * counter) != 0xf004000ff))
		return 0;
	return (select & 0xffff) + (event >> 8 << 16);
}

static void run_general(const struct running *run)
{
	const struct fake_model *model = run->fake->model;
	uint32_t global = cores[model->core].global, stride = cores[model->core].stride;
	for (unsigned i = 0; i < model->n_general; i++) {
		uint64_t select = value_of(run, cores[model->core].select + i * stride);
		if (!(select & BIT(22)) || (global && !(value_of(run, global) & BIT(i))))
			continue;
		uint64_t rate = model->core >= CORE_AMD_LEGACY ? amd_rate(run, select, i)
							       : intel_rate(run, select);
		gain(run, cores[model->core].counter + i * stride,
		     rate * ticks(run, select & BIT(16), select & BIT(17)));
	}
}

static void run_fixed(const struct running *run)
{
	static const uint64_t rates[] = { 0xc0, 0x3c, 0x300, 0x4fb, 0x73, 0x19c, 0x2c2 };
	enum fake_core core = run->fake->model->core;
	uint64_t global = value_of(run, 0x38f);
	for (unsigned i = 0; i < ARRAY_LENGTH(rates); i++) {
		uint64_t field = value_of(run, 0x38d) >> 4 * i;
		uint64_t counted = global & BIT(32 + i) ? ticks(run, field & 2, field & 1) : 0;
		gain(run, cores[core].fixed + i * cores[core].stride, rates[i] * counted);
		/* Of 255: 102 retiring, 17 bad speculation, 51 front end, 85 back end. */
		if (i == 3 && counted && (global & BIT(48)))
			*fake_register(run->fake, run->cpu, 0x329) = 0x55331166;
	}
}

static void run_zen_uncore(const struct running *run)
{
	const uint64_t everyone = BIT(46) | BIT(47) | BIT(56) | BIT(57);
	for (uint32_t address = 0xc0010230; address < 0xc0010248; address += 2) {
		uint64_t select = value_of(run, address);
		if ((select & BIT(22)) &&
		    (address >= 0xc0010240 || (select & everyone) == everyone))
			gain(run, address + 1, (select & 0xffff) * ticks(run, true, true));
	}
}

void fake_registers_run(struct fake_registers *fake, int cpu, uint64_t user_ticks,
			uint64_t kernel_ticks)
{
	const struct running run = { fake, cpu, user_ticks, kernel_ticks };
	enum fake_core core = fake->model->core;
	if (core <= CORE_CYRIX) {
		run_pentium(&run);
		return;
	}
	run_general(&run);
	if (core <= CORE_INTEL_V6)
		run_fixed(&run);
	else
		run_zen_uncore(&run);
}

void fake_registers_look_up(struct fake_registers *fake, unsigned slice, uint64_t times)
{
	const struct running run = { .fake = fake };
	enum fake_uncore uncore = fake->model->uncore;
	if (slice >= count_boxes(fake) || !(value_of(&run, uncores[uncore].global) & BIT(29)))
		return;
	for (uint32_t i = 0; i < 2; i++) {
		/* The umask must name a state of the line and a kind of request. */
		uint64_t select = value_of(&run, box_select(uncore, slice) + i);
		if ((select & BIT(22)) && (select & 0xff) == 0x34 && (select & 0x0f00) &&
		    (select & 0xf000))
			gain(&run, box_counter(uncore, slice) + i, times);
	}
}
