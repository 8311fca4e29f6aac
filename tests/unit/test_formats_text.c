/* nanoBench's configs and perfctr's tables. */
#include "formats_support.h"

static void a_configs_options_become_terms(UNUSED void **state)
{
	AUTO_LOADED loaded = { 0 };
	assert_ok(load(&loaded, "# Heading\n\n# What it counts\n"
				"0E.01.CMSK=10.INV.EDG.AnyT.CTR=2 no uops issued\n"
				"1c0.0f.cmsk=010\tlower # a remark\n"
				"BB.01.MSR_RSP1=0x10002.TakenAlone OFFCORE\n"
				"CD.01.MSR_3F6H=10 LATENCY\n"
				"C6.01.MSR_PF=0x12\n"
				"00.06.CTR=37 FIXED\n"));
	assert_event(&loaded, "no uops issued",
		     "cpu event=0xe,umask=0x1,cmask=10,edge=1,inv=1,any=1 on 2");
	assert_event(&loaded, "lower", "cpu event=0x1c0,umask=0xf,cmask=8 on any");
	assert_event(&loaded, "OFFCORE",
		     "cpu event=0xbb,umask=0x1,offcore_rsp=0x10002 on any 1a7:bb.1");
	assert_event(&loaded, "LATENCY", "cpu event=0xcd,umask=0x1,ldlat=0xa on any 3f6:cd.1");
	assert_event(&loaded, "C6.01.MSR_PF=0x12",
		     "cpu event=0xc6,umask=0x1,frontend=0x12 on any 3f7:c6.1");
	assert_event(&loaded, "FIXED", "cpu event=0x0,umask=0x6 on fixed 5");
	assert_string_equal(loaded.set.events[0].brief, "What it counts");
	assert_string_equal(loaded.set.events[1].brief, "a remark");
	assert_null(loaded.set.events[2].brief);
	assert_int_equal(loaded.set.events[2].flags, EVENT_TAKEN_ALONE);
	assert_int_equal(loaded.set.events[2].origin.line, 6);
	assert_int_equal(loaded.n_warnings, 0);
}

static void a_config_is_read_however_it_was_saved(UNUSED void **state)
{
	static const char *const spellings[] = {
		"\xef\xbb\xbf"
		"C4.20 A.B\r\n",
		"\r\r  c4.20\t A.B \r",
		"0xC4.0x20,A.B",
		"C4.20\xc2\xa0"
		"A.B |",
		"[Haswell]\n8.1 KiB\n2019.01.15\nC4.20 A.B\n",
	};
	for (size_t i = 0; i < ARRAY_LENGTH(spellings); i++) {
		AUTO_LOADED loaded = { 0 };
		assert_ok(load(&loaded, spellings[i]));
		assert_int_equal(loaded.set.n_events, 1);
		assert_event(&loaded, "A.B", "cpu event=0xc4,umask=0x20 on any");
	}
}

static void a_slip_in_a_config_is_an_error_and_a_strange_option_a_warning(UNUSED void **state)
{
	static const char *const rows[][2] = {
		{ "C0.00 A\nC0.0G B\n", "in:2: '0G' is not a umask" },
		{ "C0.00 A\nZZ.01 B.C\n", "in:2: 'ZZ' is not an event code" },
		{ "C0.00 A\nC4 BR_INST_RETIRED\n", "in:2: '' is not a umask" },
		{ "C0.00 A\n\nC0.00.CMSK=x B\n", "in:3: CMSK needs a number" },
		{ "C0.00.CTR B\n", "in:1: CTR needs a number" },
		{ "B7.01.MSR_RSP0=1.MSR_PF=2 B\n", "only one extra register" },
		{ "msr_611 ENERGY\n", "list of MSRs" },
		{ "# nothing\n", "only comments" },
		{ "Dear reader,\n", "in:1: not an event file" },
	};
	AUTO_LOADED loaded = { 0 };
	for (size_t i = 0; i < ARRAY_LENGTH(rows); i++)
		assert_fails_with(load(&loaded, rows[i][0]), rows[i][1]);
	assert_int_equal(loaded.set.n_events, 0);
	assert_ok(load(&loaded, "C0.00.CMASK=1 A\n"));
	assert_warned(&loaded, "in:1: the option 'CMASK' is unknown");
}

static void the_sample_config_loads_whole_even_from_a_web_page(UNUSED void **state)
{
	AUTO_LOADED clean = { 0 };
	AUTO_LOADED pasted = { 0 };
	assert_ok(formats_read_file(reference_path("samples/haswell.cfg.txt"),
				    target_for(&clean, NULL)));
	assert_ok(formats_read_file(reference_path("samples/pasted/haswell.cfg.txt"),
				    target_for(&pasted, NULL)));
	require(clean.set.n_events == 229 && pasted.set.n_events == 229);
	for (size_t i = 0; i < 229; i++)
		assert_event(&pasted, clean.set.events[i].name,
			     summary(&clean, &clean.set.events[i]));
	assert_event(&clean, "BR_INST_RETIRED.ALL_BRANCHES", "cpu event=0xc4 on any");
	assert_event(&clean, "BR_INST_RETIRED.ALL_BRANCHES#2", "cpu event=0xc4,umask=0x4 on any");
	assert_int_equal(pasted.n_warnings, clean.n_warnings + 1);
	assert_warned(&pasted, "lines that are not events");
}

#define TABLE "static const struct perfctr_event "
#define SET "const struct perfctr_event_set "

static void perfctr_tables_are_read_as_data(UNUSED void **state)
{
	AUTO_LOADED loaded = { 0 };
	assert_ok(load(
		&loaded,
		"#include \"event_set.h\"\n"
		"static const struct perfctr_unit_mask_2 um_states = {\n"
		"  { .type = perfctr_um_type_bitmask, .default_value = 0x0F, .nvalues = 2 },\n"
		"  { { 0x08, \"M\" }, { 0x07, \"others\" } } };\n" TABLE "base_events[] = {\n"
		"  /* { 0x01, 0x3, NULL, \"COMMENTED\" }, */\n"
		"#if 0\n  { 0x02, 0x3, NULL, \"DISABLED\" },\n#endif\n"
		"  { 0x28, 0x3, UM(um_states), \"FETCH\", \"A \\\"long\\\" \" // joined\n"
		"    \"text, }\" } };\n" SET "base = { PERFCTR_X86_INTEL_P6, \"P6_\", NULL,\n"
		"  ARRAY_SIZE(base_events), base_events };\n" TABLE
		"more[] = { { .name = \"FLOPS\", .evntsel = 193U, .counters_set = 1 }, };\n" SET
		"whole = { .cpu_type = PERFCTR_X86_INTEL_P6, .event_prefix = \"PRO_\",\n"
		"  .include = &base, .events = more };\n"));
	require(loaded.set.n_events == 2);
	assert_event(&loaded, "FETCH", "cpu event=0x28,umask=0xf on 0,1");
	assert_event(&loaded, "FLOPS", "cpu event=0xc1 on 0");
	assert_string_equal(loaded.set.events[0].alias, "P6_FETCH");
	assert_string_equal(loaded.set.events[1].alias, "PRO_FLOPS");
	assert_string_equal(loaded.set.events[0].brief, "A \"long\" text, }");
	assert_int_equal(loaded.set.events[0].origin.line, 10);
	assert_int_equal(loaded.n_warnings, 0);
}

static void a_broken_table_names_line_and_cause(UNUSED void **state)
{
	static const char *const rows[][2] = {
		{ SET "a = {\n.include = &a };", "'a' includes itself" },
		{ SET "a = {\n.include = &elsewhere };", "in:2: 'elsewhere' is not defined" },
		{ TABLE "a[] = {\n{ 1, 3, NULL, \"A },\n};",
		  "in:2: this string has no closing quote" },
		{ TABLE "a[] = {\n{ 1, 3, NULL, \"A\" }\n{ 2, 3, NULL, \"B\" } };",
		  "in:3: expected ','" },
		{ TABLE "a[] = {\n{ 1, 3, NULL, \"A\" },", "but the file ends" },
		{ TABLE "a[] = {\n{ 0xZ, 3, NULL, \"A\" } };", "in:2: '0xZ' is not a number" },
		{ TABLE "a[] = {\n{ 1, \"A\" } };", "in:2: expected { code" },
		{ TABLE "a[] = {\n/* open", "in:2: this comment never ends" },
		{ TABLE "a[] = { { 1, 3, NULL, \"A\" } };\n" SET "cut_sho", "but the file ends" },
		{ TABLE "a[] = {{{{{{{{{{{{{{{{{{{{", "limit of 16" },
	};
	AUTO_LOADED loaded = { 0 };
	for (size_t i = 0; i < ARRAY_LENGTH(rows); i++)
		assert_fails_with(load(&loaded, rows[i][0]), rows[i][1]);
	assert_int_equal(loaded.set.n_events, 0);
}

static void the_cpu_chooses_among_the_sample_sets(UNUSED void **state)
{
	static const struct {
		const char *model;
		size_t n_events;
		const char *name, *expected;
	} rows[] = {
		{ "pentium", 38, "FLOPS", "cpu event=0x22 on 0,1" },
		{ "pentium-mmx", 73, "BUS_OWNERSHIP_TRANSFERS", "cpu event=0x2a on 1" },
		{ "cyrix-mii", 64, "INSTRUCTIONS_DECODED", "cpu event=0x48 on 0,1" },
		{ "haswell", 38, "DATA_READ", "cpu event=0x0 on 0,1" },
	};
	const char *path = reference_path("samples/event_set_p5.c");
	for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
		AUTO_LOADED loaded = { 0 };
		assert_ok(formats_read_file(path, target_for(&loaded, rows[i].model)));
		assert_int_equal(loaded.set.n_events, rows[i].n_events);
		assert_event(&loaded, rows[i].name, rows[i].expected);
		assert_int_equal(loaded.n_warnings, strcmp(rows[i].model, "haswell") == 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_configs_options_become_terms),
		cmocka_unit_test(a_config_is_read_however_it_was_saved),
		cmocka_unit_test(a_slip_in_a_config_is_an_error_and_a_strange_option_a_warning),
		cmocka_unit_test(the_sample_config_loads_whole_even_from_a_web_page),
		cmocka_unit_test(perfctr_tables_are_read_as_data),
		cmocka_unit_test(a_broken_table_names_line_and_cause),
		cmocka_unit_test(the_cpu_chooses_among_the_sample_sets),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
