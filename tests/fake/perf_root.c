/* The files through which Linux shows the fake machine. */
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "fake/perf_model.h"

#define DEVICES "sys/bus/event_source/devices/"
#define CPUS "sys/devices/system/cpu/"

struct directory {
	const char *root;
	char path[128];
};

PRINTF_LIKE(3, 4)
static void put(const struct directory *directory, const char *name, const char *format, ...)
{
	AUTO_TEXT path = { 0 };
	text_printf(&path, "%s/%s%s", directory->root, directory->path, name);
	if (path.failed || access(path.data, F_OK) == 0)
		return;
	char *slash = strrchr(path.data, '/');
	*slash = '\0';
	AUTO(pmuscope_error) error = make_directories(path.data);
	*slash = '/';
	AUTO_TEXT content = { 0 };
	TEXT_ADD_VARIADIC(&content, format);
	FILE *file = fopen(path.data, "we");
	if (!file || fprintf(file, "%s\n", text_string(&content)) < 0 || fclose(file) != 0)
		fake_perf_abort("cannot write", path.data);
}

static void put_formats(const struct directory *directory, const struct fake_perf *fake,
			const struct fake_pmu *pmu)
{
	if (fake->midr) {
		put(directory, "format/event", "config:0-15");
		return;
	}
	bool intel = strcmp(fake->vendor, "GenuineIntel") == 0;
	put(directory, "format/event", "config:0-7%s", intel ? "" : ",32-35");
	put(directory, "format/umask", "config:8-15%s", intel && pmu->uncore ? ",32-57" : "");
	put(directory, "format/edge", "config:18");
	put(directory, "format/inv", "config:23");
	put(directory, pmu->uncore ? "format/thresh" : "format/cmask", "config:24-31");
	if (pmu->uncore || !intel)
		return;
	put(directory, "format/any", "config:21");
	put(directory, "format/offcore_rsp", "config1:0-63");
	put(directory, "format/ldlat", "config1:0-15");
	put(directory, "format/frontend", "config1:0-23");
	if (pmu->fixed < 4)
		return;
	put(directory, "events/slots", "event=0x00,umask=0x4");
	static const char *const fields[] = {
		"events/topdown-retiring",  "events/topdown-bad-spec",
		"events/topdown-fe-bound",  "events/topdown-be-bound",
		"events/topdown-heavy-ops", "events/topdown-br-mispredict",
		"events/topdown-fetch-lat", "events/topdown-mem-bound",
	};
	for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
		put(directory, fields[i], "event=0x00,umask=0x%zx", 0x80 + i);
}

static void put_pmu(const char *root, const struct fake_perf *fake, const struct fake_pmu *pmu)
{
	struct directory directory = { .root = root };
	snprintf(directory.path, sizeof(directory.path), DEVICES "%s/", pmu->name);
	put(&directory, "type", "%" PRId64, pmu->type);
	if (pmu->cpu_spelling)
		put(&directory, pmu->uncore ? "cpumask" : "cpus", "%s", pmu->cpu_spelling);
	if (!pmu->uncore)
		put(&directory, "rdpmc", "1");
	put_formats(&directory, fake, pmu);
}

/* Packages take the CPUs in runs, and with SMT so do cores. */
static void put_cpu(const char *root, const struct fake_perf *fake, int64_t cpu)
{
	struct directory directory = { .root = root };
	int64_t per_package = fake->n_cpus / fake->n_packages;
	snprintf(directory.path, sizeof(directory.path), CPUS "cpu%" PRId64 "/topology/", cpu);
	put(&directory, "physical_package_id", "%" PRId64, cpu / per_package);
	put(&directory, "die_id", "0");
	put(&directory, "core_id", "%" PRId64, cpu % per_package / (fake->smt ? 2 : 1));
}

static void put_cpuinfo(const struct directory *root, const struct fake_perf *fake)
{
	unsigned midr = (unsigned)fake->midr;
	if (midr) {
		put(root, "proc/cpuinfo",
		    "processor\t: 0\nCPU implementer\t: 0x%02x\nCPU architecture: 8\n"
		    "CPU variant\t: 0x%x\nCPU part\t: 0x%03x\nCPU revision\t: %u\n",
		    midr >> 24, midr >> 20 & 15, midr >> 4 & 0xfff, midr & 15);
		return;
	}
	put(root, "proc/cpuinfo",
	    "processor\t: 0\nvendor_id\t: %s\ncpu family\t: %" PRId64 "\nmodel\t\t: %" PRId64
	    "\nstepping\t: 3\nflags\t\t: fpu tsc msr mmx%s\n",
	    fake->vendor, fake->family, fake->model, fake->hypervisor ? " hypervisor" : "");
}

void fake_perf_write_root(const struct fake_perf *fake, const char *directory)
{
	const struct directory root = { .root = directory };
	put_cpuinfo(&root, fake);
	put(&root, "proc/self/status", "Name:\tpmuscope\nCapEff:\t%016" PRIx64 "\nSeccomp:\t%d",
	    (fake->perfmon ? BIT(38) : 0) | (fake->admin ? BIT(21) : 0), fake->seccomp ? 2 : 0);
	put(&root, "proc/sys/kernel/perf_event_paranoid", "%" PRId64, fake->paranoid);
	put(&root, "proc/sys/kernel/nmi_watchdog", "%" PRId64, fake->watchdog);
	put(&root, "proc/sys/kernel/osrelease", "6.12.0");
	put(&root, "sys/kernel/security/lockdown", "%s",
	    fake->lockdown ? "none integrity [confidentiality]"
			   : "[none] integrity confidentiality");
	put(&root, CPUS "online", "0-%" PRId64, fake->n_cpus - 1);
	put(&root, CPUS "smt/active", "%" PRId64, fake->smt);
	put(&root, DEVICES "software/type", "1");
	for (int64_t cpu = 0; cpu < fake->n_cpus; cpu++)
		put_cpu(directory, fake, cpu);
	for (size_t i = 0; i < fake->n_pmus; i++)
		put_pmu(directory, fake, &fake->pmus[i]);
}
