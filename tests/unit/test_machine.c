/* Identity, topology and PMUs, read from roots that the tests write. */
#include "support.h"

#include <stdio.h>

#include "machine/machine.h"

#define DEVICES "/sys/bus/event_source/devices/"

static void write_in(const char *root, const char *file, const char *content)
{
	char path[256];
	snprintf(path, sizeof(path), "%s%s", root, file);
	scratch_file(path, content);
}

static struct machine *open_root(const char *root)
{
	struct machine *machine = NULL;
	assert_ok(machine_create(&(struct machine_options){ .sysroot = scratch_path(root) },
				 &machine));
	return machine;
}

static void cpuinfo_gives_the_key_of_the_map_files(UNUSED void **state)
{
	static const struct {
		const char *cpuinfo, *id, *name;
	} cases[] = {
		{ "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 143\nstepping\t: 8\n",
		  "GenuineIntel-6-8F-8", "sapphirerapids" },
		{ "model name: X\r\nvendor_id: GenuineIntel\r\ncpu family: 6\r\nmodel: 85\r\n"
		  "stepping: 7\r\n",
		  "GenuineIntel-6-55-7", "cascadelakex" },
		{ "vendor_id: AuthenticAMD\ncpu family: 25\nmodel: 17\nstepping: 1\n",
		  "AuthenticAMD-25-11-1", "amdzen4" },
		{ "vendor_id: GenuineIntel\ncpu family: 5\nmodel: 4\nstepping: 3\nflags: tsc mmx\n",
		  "GenuineIntel-5-4-3", "pentium-mmx" },
		{ "vendor_id: GenuineIntel\ncpu family: 6\nmodel: 254\nstepping: 0\n",
		  "GenuineIntel-6-FE-0", "" },
		{ "CPU implementer: 0x41\nCPU variant: 0x0\nCPU part: 0xd0c\nCPU revision: 0\n",
		  "0x00000000410fd0c0", "neoverse-n1" },
		{ "nothing of use\n", "", "" },
	};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		write_in("identity", "/proc/cpuinfo", cases[i].cpuinfo);
		AUTO(machine) machine = open_root("identity");
		assert_string_equal(machine_identity(machine)->id, cases[i].id);
		assert_string_equal(machine_identity(machine)->name, cases[i].name);
	}
}

static void this_cpu_is_the_one_that_the_kernel_describes(UNUSED void **state)
{
	AUTO(machine) by_cpuid = NULL;
	AUTO(machine) by_files = NULL;
	assert_ok(machine_create(&(struct machine_options){ 0 }, &by_cpuid));
	assert_ok(machine_save(by_cpuid, scratch_path("saved")));
	by_files = open_root("saved");
	assert_string_not_equal(machine_identity(by_cpuid)->id, "");
	assert_string_equal(machine_identity(by_cpuid)->id, machine_identity(by_files)->id);
	const struct topology *topology;
	assert_ok(machine_topology(by_files, &topology));
	assert_int_equal(topology->online.n, sysconf(_SC_NPROCESSORS_ONLN));
}

static void boxes_are_gathered_by_kind_in_numeric_order(UNUSED void **state)
{
	write_in("boxes", DEVICES "uncore_cha_10/type", "30\n");
	write_in("boxes", DEVICES "uncore_cha_9/type", "29\n");
	write_in("boxes", DEVICES "uncore_cha_9/cpumask", "0,28\n");
	write_in("boxes", DEVICES "uncore_cha_9/format/umask", "config:8-15,32-55\n");
	write_in("boxes", DEVICES "uncore_imc_free_running_0/type", "31\n");
	AUTO(machine) machine = open_root("boxes");
	const struct pmu *cha, *imc;
	assert_ok(machine_find_pmu(machine, "uncore_cha", &cha));
	assert_ok(machine_find_pmu(machine, "uncore_imc", &imc));
	require(cha && cha->n_boxes == 2 && !imc);
	assert_int_equal(cha->boxes[0].type, 29);
	assert_int_equal(cha->boxes[1].type, 30);
	assert_true(cpu_list_has(&cha->boxes[0].cpus, 28));

	const struct pmu_format *umask;
	uint64_t config[CONFIG_WORDS] = { 0x36 };
	assert_ok(pmu_find_format(cha, TERM_UMASK, NULL, &umask));
	require(umask && pmu_format_place(umask, 0xc816fe01, config));
	assert_int_equal(config[0], 0xc816fe00000136);
	assert_false(pmu_format_place(umask, BIT(32), config));
}

static void skylake_has_eight_counters_only_without_smt(UNUSED void **state)
{
	write_in("smt", "/proc/cpuinfo", "vendor_id: GenuineIntel\ncpu family: 6\nmodel: 94\n");
	for (int active = 0; active <= 1; active++) {
		write_in("smt", "/sys/devices/system/cpu/smt/active", active ? "1\n" : "0\n");
		AUTO(machine) machine = open_root("smt");
		const struct pmu *const *cores;
		size_t n_cores;
		assert_ok(machine_core_pmus(machine, &cores, &n_cores));
		assert_int_equal(machine_core_counters(machine, cores[0]).general,
				 active ? 0xf : 0xff);
	}
}

static void lists_of_cpus_are_sets(UNUSED void **state)
{
	AUTO_ARENA arena = { 0 };
	AUTO_TEXT described = { 0 };
	struct cpu_list list;
	assert_ok(cpu_list_parse(&arena, "7,0-2,1,4", &list));
	cpu_list_describe(&list, &described);
	assert_string_equal(text_string(&described), "0-2,4,7");
	assert_fails_with(cpu_list_parse(&arena, "3-1", &list), "3-1");
	assert_fails_with(cpu_list_parse(&arena, "0-4000000000", &list), "4000000000");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cpuinfo_gives_the_key_of_the_map_files),
		cmocka_unit_test(this_cpu_is_the_one_that_the_kernel_describes),
		cmocka_unit_test(boxes_are_gathered_by_kind_in_numeric_order),
		cmocka_unit_test(skylake_has_eight_counters_only_without_smt),
		cmocka_unit_test(lists_of_cpus_are_sets),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
