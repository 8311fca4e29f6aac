#include "machine/layouts.h"

#include <string.h>

#include "machine/models.h"

#define RANGE(first, last) ((2u << (last)) - (1u << (first)))
#define ONLY(design) (1u << (design))

#define PENTIUMS RANGE(DESIGN_PENTIUM, DESIGN_CYRIX)
#define INTEL RANGE(DESIGN_CORE2, DESIGN_SKYMONT)
#define AMD RANGE(DESIGN_AMD_K7, DESIGN_AMD_ZEN4)
#define WITH_TSX RANGE(DESIGN_HASWELL, DESIGN_GOLDEN_COVE)
#define BEFORE_SLOTS RANGE(DESIGN_SANDY_BRIDGE, DESIGN_SKYLAKE)
#define WITH_SLOTS RANGE(DESIGN_ICE_LAKE, DESIGN_LION_COVE)
#define WITH_LEVEL_2 RANGE(DESIGN_GOLDEN_COVE, DESIGN_LION_COVE)
#define RECENT_ATOMS RANGE(DESIGN_GRACEMONT, DESIGN_SKYMONT)
#define UNKNOWN ONLY(DESIGN_UNKNOWN)

/* clang-format off */
static const struct {
	uint32_t designs;
	const char *formats;
} core_layouts[] = {
	{ ONLY(DESIGN_PENTIUM) | ONLY(DESIGN_PENTIUM_MMX), "event=config:0-5" },
	{ ONLY(DESIGN_CYRIX), "event=config:0-5,10" },
	{ PENTIUMS, "duration=config:8" },
	{ INTEL | AMD | UNKNOWN,
	  "event=config:0-7 umask=config:8-15 edge=config:18 inv=config:23 cmask=config:24-31" },
	{ AMD, "event=config:0-7,32-35" },
	{ INTEL | UNKNOWN, "pc=config:19" },
	{ RANGE(DESIGN_NEHALEM, DESIGN_SKYLAKE) | RANGE(DESIGN_BONNELL, DESIGN_GOLDMONT) | UNKNOWN,
	  "any=config:21" },
	{ WITH_TSX, "in_tx=config:32 in_tx_cp=config:33" },
	{ ONLY(DESIGN_LION_COVE) | ONLY(DESIGN_SKYMONT) | UNKNOWN,
	  "umask=config:8-15,40-47 eq=config:36" },
	{ RANGE(DESIGN_NEHALEM, DESIGN_LION_COVE) | RANGE(DESIGN_SILVERMONT, DESIGN_SKYMONT) | UNKNOWN,
	  "offcore_rsp=config1:0-63" },
	{ RANGE(DESIGN_NEHALEM, DESIGN_LION_COVE) | RECENT_ATOMS | UNKNOWN, "ldlat=config1:0-15" },
	{ RANGE(DESIGN_SKYLAKE, DESIGN_LION_COVE) | UNKNOWN, "frontend=config1:0-23" },
	{ RANGE(DESIGN_CRESTMONT, DESIGN_SKYMONT), "snoop_rsp=config1:0-63" },
	{ ONLY(DESIGN_ARMV8), "event=config:0-15 long=config1:0 rdpmc=config1:1" },
};

#define CLIENTS RANGE(UNCORE_SANDY_BRIDGE, UNCORE_LUNAR_LAKE)
#define SERVERS RANGE(UNCORE_SANDY_BRIDGE_EP, UNCORE_SAPPHIRE_RAPIDS)
#define RING_SERVERS RANGE(UNCORE_SANDY_BRIDGE_EP, UNCORE_HASWELL_EP)
#define ZENS RANGE(UNCORE_ZEN, UNCORE_ZEN4)
#define ANY_UNCORE UINT32_MAX

/* An empty name stands for every Intel uncore PMU. */
static const struct uncore_layout {
	uint32_t designs;
	const char *pmu;
	const char *formats;
} uncore_layouts[] = {
	{ ANY_UNCORE, "", "event=config:0-7 umask=config:8-15 edge=config:18 inv=config:23" },
	{ ONLY(UNCORE_SANDY_BRIDGE), "", "cmask=config:24-28" },
	{ ONLY(UNCORE_ALDER_LAKE), "", "threshold=config:24-29" },
	{ ONLY(UNCORE_LUNAR_LAKE), "", "threshold=config:24-31" },
	{ SERVERS | ONLY(UNCORE_NONE), "", "thresh=config:24-31" },
	{ ONLY(UNCORE_SAPPHIRE_RAPIDS) | ONLY(UNCORE_NONE), "", "umask=config:8-15,32-55" },
	{ CLIENTS, "uncore_cbox", "" },
	{ CLIENTS, "uncore_arb", "" },
	{ CLIENTS | SERVERS, "uncore_imc", "" },

	{ RING_SERVERS, "uncore_cbox", "tid_en=config:19" },
	{ ONLY(UNCORE_SANDY_BRIDGE_EP), "uncore_cbox",
	  "filter_tid=config1:0-4 filter_nid=config1:10-17 filter_state=config1:18-22 "
	  "filter_opc=config1:23-31" },
	{ RANGE(UNCORE_IVY_BRIDGE_EP, UNCORE_HASWELL_EP), "uncore_cbox",
	  "filter_nid=config1:32-47 filter_opc=config1:52-60 filter_c6=config1:61 "
	  "filter_nc=config1:62 filter_isoc=config1:63" },
	{ ONLY(UNCORE_IVY_BRIDGE_EP), "uncore_cbox",
	  "filter_tid=config1:0-4 filter_link=config1:5-8 filter_state=config1:17-22" },
	{ ONLY(UNCORE_HASWELL_EP), "uncore_cbox",
	  "filter_tid=config1:0-5 filter_link=config1:6-8 filter_state=config1:17-23" },
	{ RING_SERVERS, "uncore_qpi", "event=config:0-7,21" },
	{ RING_SERVERS, "uncore_ubox", "thresh=config:24-28" },
	{ RING_SERVERS, "uncore_pcu", "thresh=config:24-28 occ_sel=config:14-15" },
	{ RING_SERVERS | ONLY(UNCORE_SKYLAKE_SP), "uncore_pcu",
	  "occ_invert=config:30 occ_edge_det=config:31 filter_band0=config1:0-7 "
	  "filter_band1=config1:8-15 filter_band2=config1:16-23 filter_band3=config1:24-31" },

	{ RANGE(UNCORE_KNIGHTS_LANDING, UNCORE_SKYLAKE_SP), "uncore_cha",
	  "tid_en=config:19 filter_tid=config1:0-8 filter_all_op=config1:35 filter_nc=config1:62 "
	  "filter_isoc=config1:63" },
	{ ONLY(UNCORE_KNIGHTS_LANDING), "uncore_cha",
	  "qor=config:16 filter_link=config1:12 filter_state=config1:18-20 filter_local=config1:33 "
	  "filter_nnm=config1:37 filter_opc=config1:41-60" },
	{ ONLY(UNCORE_SKYLAKE_SP), "uncore_cha",
	  "filter_state=config1:17-26 filter_rem=config1:32 filter_loc=config1:33 "
	  "filter_nm=config1:36 filter_not_nm=config1:37 filter_opc0=config1:41-50 "
	  "filter_opc1=config1:51-60" },
	{ ONLY(UNCORE_SKYLAKE_SP), "uncore_iio",
	  "thresh=config:24-35 ch_mask=config:36-43 fc_mask=config:44-46" },
	{ ONLY(UNCORE_SKYLAKE_SP), "uncore_upi", "umask=config:8-15,32-43,45-55" },

	{ ONLY(UNCORE_ICE_LAKE_SP), "uncore_cha",
	  "umask=config:8-15,32-57 tid_en=config:19 filter_tid=config1:0-9" },
	{ ONLY(UNCORE_ICE_LAKE_SP), "uncore_m2m", "umask=config:8-15,32-39" },
	{ ONLY(UNCORE_ICE_LAKE_SP), "uncore_upi", "umask=config:8-15,32-55" },
	{ ONLY(UNCORE_SAPPHIRE_RAPIDS), "uncore_cha",
	  "umask=config:8-15,32-63 tid_en=config:16 filter_tid=config1:0-9" },
	{ RANGE(UNCORE_ICE_LAKE_SP, UNCORE_SAPPHIRE_RAPIDS), "uncore_iio",
	  "umask=config:8-15 thresh=config:24-35 ch_mask=config:36-47 fc_mask=config:48-50" },

	{ ZENS, "amd_l3", "event=config:0-7 umask=config:8-15" },
	{ ONLY(UNCORE_ZEN), "amd_l3", "slicemask=config:48-51 threadmask=config:56-63" },
	{ RANGE(UNCORE_ZEN3, UNCORE_ZEN4), "amd_l3",
	  "coreid=config:42-44 enallslices=config:46 enallcores=config:47 sliceid=config:48-50 "
	  "threadmask=config:56-57" },
	{ ZENS, "amd_df", "event=config:0-7,32-35,59-60 umask=config:8-15" },
	{ ONLY(UNCORE_ZEN4), "amd_df", "event=config:0-7,32-37 umask=config:8-15,24-27" },
	{ ONLY(UNCORE_ZEN4), "amd_umc", "event=config:0-7 rdwrmask=config:8-9" },
};

const struct layout_alias layout_aliases[] = {
	{ "", "slots", "umask=0x4", WITH_SLOTS },
	{ "", "topdown-retiring", "umask=0x80", WITH_SLOTS },
	{ "", "topdown-bad-spec", "umask=0x81", WITH_SLOTS },
	{ "", "topdown-fe-bound", "umask=0x82", WITH_SLOTS },
	{ "", "topdown-be-bound", "umask=0x83", WITH_SLOTS },
	{ "", "topdown-heavy-ops", "umask=0x84", WITH_LEVEL_2 },
	{ "", "topdown-br-mispredict", "umask=0x85", WITH_LEVEL_2 },
	{ "", "topdown-fetch-lat", "umask=0x86", WITH_LEVEL_2 },
	{ "", "topdown-mem-bound", "umask=0x87", WITH_LEVEL_2 },
	{ "", "topdown-bad-spec", "event=0x73", RECENT_ATOMS },
	{ "", "topdown-retiring", "event=0xc2", ONLY(DESIGN_GRACEMONT) },
	{ "", "topdown-retiring", "event=0x72", ONLY(DESIGN_CRESTMONT) },
	{ "", "topdown-retiring", "event=0xc2,umask=0x2", ONLY(DESIGN_SKYMONT) },
	{ "", "topdown-fe-bound", "event=0x71", RANGE(DESIGN_GRACEMONT, DESIGN_CRESTMONT) },
	{ "", "topdown-fe-bound", "event=0x9c,umask=0x1", ONLY(DESIGN_SKYMONT) },
	{ "", "topdown-be-bound", "event=0x74", RANGE(DESIGN_GRACEMONT, DESIGN_CRESTMONT) },
	{ "", "topdown-be-bound", "event=0xa4,umask=0x2", ONLY(DESIGN_SKYMONT) },
	{ "", "mem-loads", "event=0xcd,umask=0x1,ldlat=3", BEFORE_SLOTS | WITH_SLOTS },
	{ "", "mem-loads-aux", "event=0x03,umask=0x82", ONLY(DESIGN_GOLDEN_COVE) },
	{ "", "cycles-t", "event=0x3c,in_tx", WITH_TSX },
	{ "", "cycles-ct", "event=0x3c,in_tx,in_tx_cp", WITH_TSX },
	{ "", "tx-start", "event=0xc9,umask=0x1", WITH_TSX },
	{ "", "tx-commit", "event=0xc9,umask=0x2", WITH_TSX },
	{ "", "tx-abort", "event=0xc9,umask=0x4", WITH_TSX },
	{ "", "el-start", "event=0xc8,umask=0x1", RANGE(DESIGN_HASWELL, DESIGN_ICE_LAKE) },
	{ "msr", "tsc", "event=0x0", INTEL | AMD },
	{ "msr", "aperf", "event=0x1", INTEL | AMD },
	{ "msr", "mperf", "event=0x2", INTEL | AMD },
	{ "msr", "smi", "event=0x4", INTEL },
	{ "power", "energy-cores", "event=0x1", INTEL },
	{ "power", "energy-pkg", "event=0x2", INTEL | AMD },
	{ "power", "energy-ram", "event=0x3", INTEL },
	{ "cstate_core", "c1-residency", "event=0x0", INTEL },
	{ "cstate_core", "c3-residency", "event=0x1", INTEL },
	{ "cstate_core", "c6-residency", "event=0x2", INTEL },
	{ "cstate_core", "c7-residency", "event=0x3", INTEL },
	{ "cstate_module", "c6-residency", "event=0x0", INTEL },
	{ "cstate_pkg", "c2-residency", "event=0x0", INTEL },
	{ "cstate_pkg", "c3-residency", "event=0x1", INTEL },
	{ "cstate_pkg", "c6-residency", "event=0x2", INTEL },
	{ "cstate_pkg", "c7-residency", "event=0x3", INTEL },
	{ "cstate_pkg", "c8-residency", "event=0x4", INTEL },
	{ "cstate_pkg", "c9-residency", "event=0x5", INTEL },
	{ "cstate_pkg", "c10-residency", "event=0x6", INTEL },
};

const char arm_common_events[] =
	"- l1i_cache_refill l1i_tlb_refill l1d_cache_refill l1d_cache l1d_tlb_refill ld_retired "
	"st_retired inst_retired exc_taken exc_return cid_write_retired pc_write_retired "
	"br_immed_retired br_return_retired unaligned_ldst_retired "
	"br_mis_pred cpu_cycles br_pred mem_access l1i_cache l1d_cache_wb l2d_cache "
	"l2d_cache_refill l2d_cache_wb bus_access memory_error inst_spec ttbr_write_retired "
	"bus_cycles - l1d_cache_allocate "
	"l2d_cache_allocate br_retired br_mis_pred_retired stall_frontend stall_backend l1d_tlb "
	"l1i_tlb l2i_cache l2i_cache_refill l3d_cache_allocate l3d_cache_refill l3d_cache "
	"l3d_cache_wb l2d_tlb_refill l2i_tlb_refill l2d_tlb "
	"l2i_tlb remote_access ll_cache ll_cache_miss dtlb_walk itlb_walk ll_cache_rd "
	"ll_cache_miss_rd remote_access_rd l1d_cache_lmiss_rd op_retired op_spec stall "
	"stall_slot_backend stall_slot_frontend stall_slot ";

/* PMUs beside Arm's cores, and the kernel's own. A prefix of the name selects the row. */
static const struct {
	const char *prefix;
	const char *formats;
} other_layouts[] = {
	{ "arm_cmn", "type=config:0-15 eventid=config:16-26 occupid=config:27-30 "
		     "bynodeid=config:31 nodeid=config:32-47" },
	{ "imx", "event=config:0-7 axi_id=config1:0-15 axi_mask=config1:16-31" },
	{ "imx9", "counter=config:8-15 axi_id=config1:0-17 axi_mask=config2:0-17" },
	{ "hisi_", "event=config:0-15" },
	{ "ali_drw", "event=config:0-7" },
	{ "msr", "event=config:0-63" },
	{ "power", "event=config:0-7" },
	{ "cstate_", "event=config:0-63" },
};
/* clang-format on */

const size_t n_layout_aliases = ARRAY_LENGTH(layout_aliases);

static void add_words(struct text *out, const char *words)
{
	text_add(out, words);
	text_add(out, " ");
}

static void add_core_formats(const struct cpu_identity *identity, enum core_design design,
			     struct text *out)
{
	if (design == DESIGN_UNKNOWN && identity->vendor == VENDOR_AMD)
		design = DESIGN_AMD_ZEN4;
	for (size_t i = 0; i < ARRAY_LENGTH(core_layouts); i++) {
		if (core_layouts[i].designs & ONLY(design))
			add_words(out, core_layouts[i].formats);
	}
}

void layout_formats(const struct cpu_identity *identity, const struct pmu *pmu, struct text *out)
{
	if (pmu->role == PMU_CORE) {
		add_core_formats(identity, pmu->design, out);
		return;
	}
	enum uncore_design design = identity_uncore_design(identity);
	/* For a file of another machine's events, the newest layout is the best guess. */
	if (starts_with(pmu->name, "amd_") && !(ONLY(design) & ZENS))
		design = UNCORE_ZEN4;
	if (starts_with(pmu->name, "uncore_") && (ONLY(design) & ZENS))
		design = UNCORE_NONE;
	for (size_t i = 0; i < ARRAY_LENGTH(uncore_layouts); i++) {
		const struct uncore_layout *row = &uncore_layouts[i];
		if ((row->designs & ONLY(design)) &&
		    (*row->pmu ? strcmp(row->pmu, pmu->name) == 0
			       : starts_with(pmu->name, "uncore_")))
			add_words(out, row->formats);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(other_layouts); i++) {
		if (starts_with(pmu->name, other_layouts[i].prefix))
			add_words(out, other_layouts[i].formats);
	}
}

bool layout_names_pmu(const struct cpu_identity *identity, const char *name)
{
	if (!*name)
		return false;
	uint32_t uncore = ONLY(identity_uncore_design(identity));
	for (size_t i = 0; i < ARRAY_LENGTH(uncore_layouts); i++) {
		if ((uncore_layouts[i].designs & uncore) &&
		    strcmp(uncore_layouts[i].pmu, name) == 0)
			return true;
	}
	for (size_t i = 0; i < n_layout_aliases; i++) {
		if ((layout_aliases[i].designs & ONLY(identity->design)) &&
		    strcmp(layout_aliases[i].pmu, name) == 0)
			return true;
	}
	return false;
}
