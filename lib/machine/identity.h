/* Which CPU this is, and what the project knows of its kind without asking it. */
#pragma once

#include "base/macros.h"

enum cpu_vendor {
	VENDOR_UNKNOWN,
	VENDOR_INTEL,
	VENDOR_AMD, /* and Hygon */
	VENDOR_CYRIX,
	VENDOR_ARM, /* any arm64 core */
};

/* Core PMUs that follow the same rules. Intel's big cores are in order of age. */
enum core_design {
	DESIGN_UNKNOWN,
	DESIGN_PENTIUM,
	DESIGN_PENTIUM_MMX,
	DESIGN_CYRIX,
	DESIGN_CORE2,
	DESIGN_NEHALEM,
	DESIGN_WESTMERE,
	DESIGN_SANDY_BRIDGE, /* and Ivy Bridge */
	DESIGN_HASWELL,
	DESIGN_BROADWELL,
	DESIGN_SKYLAKE, /* to Comet Lake and Cascade Lake */
	DESIGN_ICE_LAKE, /* to Rocket Lake */
	DESIGN_GOLDEN_COVE, /* Alder Lake to Meteor Lake, Sapphire to Granite Rapids */
	DESIGN_LION_COVE,
	DESIGN_BONNELL,
	DESIGN_SILVERMONT, /* and Knights Landing */
	DESIGN_GOLDMONT, /* to Tremont */
	DESIGN_GRACEMONT,
	DESIGN_CRESTMONT,
	DESIGN_SKYMONT,
	DESIGN_AMD_K7, /* four counters: families 6 to 14h, and 16h */
	DESIGN_AMD_BULLDOZER,
	DESIGN_AMD_ZEN, /* Zen 1 to 3 */
	DESIGN_AMD_ZEN4, /* and later: PerfMonV2 */
	DESIGN_ARMV8,
};

struct cpu_identity {
	enum cpu_vendor vendor;
	unsigned family, model, stepping;
	uint64_t midr;

	/*
	 * The key of the vendors' map files: "GenuineIntel-6-8F-8" or "0x00000000410fd0c0". Empty
	 * when --model gave a name that only a catalogue can know.
	 */
	char id[48];
	/* Linux's name for the model ("sapphirerapids", "amdzen3", "pentium-mmx"), or empty. */
	char name[48];

	enum core_design design; /* of the big core, on a hybrid part */
	enum core_design small_design; /* DESIGN_UNKNOWN unless the part is hybrid */
};
