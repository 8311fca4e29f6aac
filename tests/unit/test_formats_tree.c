/* Trees, their maps, and the patterns that choose a model. */
#include <regex.h>

#include "formats_support.h"

#define ARCH "kernel/tools/perf/pmu-events/arch"
#define EVENT(name) "[{\"EventName\": \"" name "\", \"EventCode\": \"1\"}]"
#define INTEL_EVENT(name) "{\"Events\": " EVENT(name) "}"

static int make_trees(UNUSED void **state)
{
	scratch_file(ARCH "/x86/mapfile.csv", "Family-model,Version,Filename,EventType\n"
					      "GenuineIntel-6-55-[5-9A-F],v1,later,core\n"
					      "GenuineIntel-6-(4E|55),v1,earlier,core\n"
					      "AuthenticAMD-25-[0-5],v1,absent,core\n"
					      "AuthenticAMD-25-[[:xdigit:]]+,v1,catchall,core\n");
	scratch_file(ARCH "/x86/later/a.json", EVENT("LATER"));
	scratch_file(ARCH "/x86/later/README", "not read");
	scratch_file(ARCH "/x86/earlier/a.json", EVENT("EARLIER"));
	scratch_file(ARCH "/x86/catchall/a.json", EVENT("CATCHALL"));
	scratch_file(ARCH "/arm64/mapfile.csv", "# MIDR\n0x00000000411fd0c1,v1,maker/big,core\n");
	scratch_file(ARCH "/arm64/common.json",
		     "[{\"EventName\": \"CYCLES\", \"EventCode\": \"0x11\", "
		     "\"BriefDescription\": \"a\", \"Errata\": \"b\"}]");
	scratch_file(ARCH "/arm64/maker/big/a.json",
		     "[{\"ArchStdEvent\": \"cycles\", \"BriefDescription\": \"own\"}]");
	scratch_file(ARCH "/arm64/maker/soc/sys/a.json", EVENT("SYSTEM"));

	scratch_file("intel/mapfile.csv",
		     "\xef\xbb\xbf\"Family-model\";Version;Filename;EventType;Core Type;Id;Role\r\n"
		     "GenuineIntel-6-97;V1;/H/events/small.json;hybridcore;0x20;1;Atom\r\n"
		     "GenuineIntel-6-97;V1;\"/H/events/big.json\";hybridcore;0x40;1;Core\r\n"
		     "GenuineIntel-6-97;V1;/H/latency.json;retire latency;;;\r\n"
		     "GenuineIntel-6-97;V1;/H/events/gone.json;uncore;;;\r\n"
		     "GenuineIntel-6-BE;V1;/H/events/small.json;core;;;\r\n"
		     "GenuineIntel-6-3C;V1;/GONE/events/core.json;core;;;\r\n");
	scratch_file("intel/H/events/small.json", INTEL_EVENT("SMALL"));
	scratch_file("intel/H/events/big.json", INTEL_EVENT("BIG"));
	scratch_file("intel/H/latency.json", "{\"Data\": {\"BIG\": {\"MEAN\": 3.5}}}");

	scratch_file("plain/mine.txt", "C0.00 MINE\n");
	scratch_file("plain/other.json", EVENT("OTHER"));
	scratch_file("plain/other.json.bak", EVENT("OLD"));
	scratch_file("plain/README", "These are my events.\nVersion\n10.5 is out\n");
	scratch_file("unmapped/haswell/a.json", EVENT("HASWELL"));
	scratch_file("unmapped/skylake/a.json", EVENT("SKYLAKE"));
	scratch_file("copied/events/x_goldencove_core.json", INTEL_EVENT("A"));
	scratch_file("copied/events/x_gracemont_core.json", INTEL_EVENT("A"));
	return 0;
}

/* "PMU:NAME " for each event that the tree at PATH has for MODEL. */
static const char *select_events(struct loaded *loaded, const char *path, const char *model)
{
	struct definition_tree tree;
	bool found;
	loaded->set = (struct definition_set){ 0 };
	assert_ok(tree_open(scratch_path(path), &loaded->arena, &tree));
	assert_ok(tree_read_matching(&tree, target_for(loaded, model), &found));
	assert_int_equal(found, loaded->set.n_events > 0);
	AUTO_TEXT names = { 0 };
	for (size_t i = 0; i < loaded->set.n_events; i++)
		text_printf(&names, "%s:%s ", loaded->set.events[i].pmu,
			    loaded->set.events[i].name);
	return arena_copy_text(&loaded->arena, &names);
}

static void a_tree_is_found_from_any_level_and_gives_each_cpu_its_files(UNUSED void **state)
{
	static const char *const rows[][3] = {
		{ "kernel", "GenuineIntel-6-55-7", "cpu:LATER " },
		{ "kernel/tools/", "GenuineIntel-6-55-4", "cpu:EARLIER " },
		{ "kernel/tools/perf", "GenuineIntel-6-4E-3", "cpu:EARLIER " },
		{ "kernel/tools/perf/pmu-events", "GenuineIntel-6-4-0", "" },
		{ ARCH, "AuthenticAMD-25-11-1", "cpu:CATCHALL " },
		{ ARCH, "AuthenticAMD-25-1-1", "" },
		{ ARCH "/x86", "later", "cpu:LATER " },
		{ ARCH "/x86/mapfile.csv", "catchall", "cpu:CATCHALL " },
		{ ARCH "/x86/later", "amdzen3", "cpu:LATER " },
		{ ARCH, "0x412fd0c0", "cpu:CYCLES cpu:SYSTEM " },
		{ ARCH "/arm64", "0x411fd0c0", "cpu:SYSTEM " },
		{ ARCH "/arm64/maker", "big", "cpu:CYCLES " },
		{ ARCH "/arm64/maker/big/a.json", "haswell", "cpu:CYCLES " },
		{ "intel", "alderlake", "cpu_atom:SMALL cpu_core:BIG " },
		{ "intel/H/events", "alderlaken", "cpu:SMALL " },
		{ "intel", "haswell", "" },
		{ "plain", "haswell", "cpu:MINE cpu:OTHER " },
		{ "unmapped", "skylake", "cpu:SKYLAKE " },
		{ "unmapped", "icelake", "" },
		{ "copied", NULL, "cpu_core:A cpu_atom:A " },
		{ "copied/events/x_gracemont_core.json", "alderlake", "cpu_atom:A " },
		{ "copied/events/x_gracemont_core.json", "alderlaken", "cpu:A " },
	};
	AUTO_LOADED loaded = { 0 };
	for (size_t i = 0; i < ARRAY_LENGTH(rows); i++)
		assert_string_equal(select_events(&loaded, rows[i][0], rows[i][1]), rows[i][2]);
	assert_int_equal(loaded.n_warnings, 1);
	assert_warned(&loaded, "later is not for this CPU");
}

static void records_take_what_other_files_say_of_them(UNUSED void **state)
{
	AUTO_LOADED loaded = { 0 };
	select_events(&loaded, ARCH, "big");
	assert_event(&loaded, "CYCLES", "cpu event=0x11 on any");
	assert_string_equal(loaded.set.events[0].brief, "own");
	assert_string_equal(loaded.set.events[0].errata, "b");
	select_events(&loaded, "intel", "alderlake");
	const struct event_definition *big = event_on(&loaded, NULL, "BIG");
	assert_string_equal(find_extra(big->extras, big->n_extras, "RetirementLatencyMean"), "3.5");
}

static void a_broken_tree_is_refused_whole(UNUSED void **state)
{
	AUTO_LOADED loaded = { 0 };
	struct definition_tree tree;
	struct arena *arena = &loaded.arena;
	assert_fails_with(tree_open(scratch_path("nowhere"), arena, &tree), "No such file");
	assert_fails_with(tree_open(scratch_file("short/mapfile.csv", "\nid,v1\n"), arena, &tree),
			  "mapfile.csv:2: expected a CPU id");
	assert_fails_with(
		tree_open(scratch_file("out/mapfile.csv", "id,v1,../plain\n"), arena, &tree),
		"outside the tree");
	assert_fails_with(tree_open(scratch_file("bare/mapfile.csv", "id,v1,gone\n"), arena, &tree),
			  "none of the files");
	scratch_file("half/a.json", EVENT("A"));
	scratch_file("half/b.json", "[\n{");
	assert_ok(tree_open(scratch_path("half"), arena, &tree));
	assert_fails_with(tree_read_model(tree.models, target_for(&loaded, NULL)),
			  "b.json:2: not valid");
	assert_int_equal(loaded.set.n_events, 0);
}

/* NOLINTNEXTLINE(misc-no-recursion): to DEPTH */
static void add_random_expression(struct text *out, uint64_t *seed, int depth)
{
	static const char *const atoms[] = { "a",    "b",	    "1",      ".",  "[ab]",
					     "[^a]", "[[:digit:]]", "[0-9a]", "\\." };
	static const char *const repeats[] = { "", "", "", "*", "+", "?", "{2}", "{1,2}", "{2,}" };
	for (uint64_t n = 1 + next_random(seed) % 3; n > 0; n--) {
		if (depth && next_random(seed) % 3 == 0) {
			text_add(out, "(");
			add_random_expression(out, seed, depth - 1);
			text_add(out, ")");
		} else {
			text_add(out, atoms[next_random(seed) % ARRAY_LENGTH(atoms)]);
		}
		text_add(out, repeats[next_random(seed) % ARRAY_LENGTH(repeats)]);
		text_add(out, n > 1 && next_random(seed) % 4 == 0 ? "|" : "");
	}
}

static void expressions_match_as_libc_says(UNUSED void **state)
{
	uint64_t seed = 7;
	unsigned n_matches = 0;
	for (int round = 0; round < 1500; round++) {
		AUTO_TEXT expression = { 0 };
		regex_t compiled;
		text_add(&expression, "^(");
		add_random_expression(&expression, &seed, 2);
		text_add(&expression, ")$");
		require(regcomp(&compiled, expression.data, REG_EXTENDED | REG_NOSUB) == 0);
		expression.data[expression.length - 2] = '\0';
		for (int attempt = 0; attempt < 20; attempt++) {
			char text[8] = "";
			for (uint64_t i = next_random(&seed) % 7; i > 0; i--)
				text[i - 1] = "ab1."[next_random(&seed) % 4];
			bool expected = regexec(&compiled, text, 0, NULL, 0) == 0;
			n_matches += expected;
			if (expression_matches(expression.data + 2, text) != expected)
				fail_msg("'%s' on '%s'", expression.data + 2, text);
		}
		regfree(&compiled);
	}
	assert_in_range(n_matches, 1000, 20000);
}

static void a_malformed_expression_matches_nothing(UNUSED void **state)
{
	static const char *const expressions[] = { "(a", "a)", "[a", "a{1", "a{x}", "[[:alpha:" };
	for (size_t i = 0; i < ARRAY_LENGTH(expressions); i++)
		assert_false(expression_matches(expressions[i], "a"));
}

/* The table of models and Linux's map are two accounts of which name goes with which id. */
static void linuxs_map_gives_each_named_model_its_directory(UNUSED void **state)
{
	AUTO_LOADED loaded = { 0 };
	struct definition_tree tree;
	assert_ok(tree_open(linux_events_path(&loaded.arena), &loaded.arena, &tree));
	assert_int_equal(tree.n_models, 42 + 24 + 9);
	for (size_t i = 0; i < tree.n_models; i++) {
		if (ends_with(tree.models[i].name, "/sys"))
			continue;
		const struct cpu_identity *identity =
			target_for(&loaded, tree.models[i].name)->identity;
		size_t rule = 0;
		while (rule < tree.n_rules &&
		       !model_pattern_matches(tree.rules[rule].pattern, identity))
			rule++;
		require(rule < tree.n_rules);
		assert_string_equal(tree.models[tree.rules[rule].model].name, tree.models[i].name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tree_is_found_from_any_level_and_gives_each_cpu_its_files),
		cmocka_unit_test(records_take_what_other_files_say_of_them),
		cmocka_unit_test(a_broken_tree_is_refused_whole),
		cmocka_unit_test(expressions_match_as_libc_says),
		cmocka_unit_test(a_malformed_expression_matches_nothing),
		cmocka_unit_test(linuxs_map_gives_each_named_model_its_directory),
	};
	return cmocka_run_group_tests(tests, make_trees, NULL);
}
