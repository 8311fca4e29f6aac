/* The fake registers' root directory and device. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "fake/register_model.h"

enum {
	FIRST_DESCRIPTOR = 5000,
	READ_ONLY_DESCRIPTORS = 1000,
};

static bool valid_access(struct fake_registers *fake, int fd, int *cpu)
{
	*cpu = (fd - FIRST_DESCRIPTOR) % READ_ONLY_DESCRIPTORS;
	return fd >= FIRST_DESCRIPTOR && (uint64_t)*cpu < fake->state->n_cpus;
}

static int open_registers(void *self, const char *path, int flags)
{
	const struct fake_state *state = ((struct fake_registers *)self)->state;
	const char *device = strstr(path, "/dev/cpu/");
	char *name;
	unsigned long cpu = strtoul(device ? device + strlen("/dev/cpu/") : "", &name, 10);
	bool safe = strcmp(name, "/msr_safe") == 0;
	if (cpu >= state->n_cpus || (safe ? !state->faults.allowlist : strcmp(name, "/msr") != 0))
		return -ENOENT;
	if (state->faults.open_errno)
		return (int)-state->faults.open_errno;
	if (state->faults.allowlist && !safe)
		return -EACCES;
	return FIRST_DESCRIPTOR + (int)cpu + (flags == O_RDONLY ? READ_ONLY_DESCRIPTORS : 0);
}

static void close_registers(UNUSED void *self, UNUSED int fd)
{
}

/* Returns the register, or NULL with the failure in *RESULT. */
static struct fake_register *begin_access(struct fake_registers *fake, int fd, uint32_t address,
					  int *result)
{
	const struct fake_faults *faults = &fake->state->faults;
	int64_t number = ++fake->state->accesses;
	int cpu;
	*result = -EIO;
	if (!valid_access(fake, fd, &cpu))
		*result = -EBADF;
	else if (faults->allowlist && address == faults->denied_address)
		*result = -EACCES;
	else if (number != faults->fail_at && (!faults->fail_from || number < faults->fail_from))
		return fake_find(fake, cpu, address);
	return NULL;
}

static int end_access(const struct fake_registers *fake, int result)
{
	if (fake->state->accesses == fake->state->faults.signal_at)
		raise((int)fake->state->faults.signal_number);
	return result;
}

static void work_before_read(struct fake_registers *fake, int fd, uint32_t address)
{
	const struct fake_faults *faults = &fake->state->faults;
	int box = fake_box_of_counter(fake, address), cpu;
	if (box >= 0)
		fake_registers_look_up(fake, (unsigned)box,
				       (uint64_t)faults->lookups_per_read * (uint64_t)(box + 1));
	else if (faults->ticks_per_read && valid_access(fake, fd, &cpu))
		fake_registers_run(fake, cpu, (uint64_t)faults->ticks_per_read, 0);
}

static int read_register(void *self, int fd, uint32_t address, uint64_t *ret)
{
	struct fake_registers *fake = self;
	int result;
	const struct fake_register *found = begin_access(fake, fd, address, &result);
	if (!found)
		return end_access(fake, result);
	if (found->role >= ROLE_COUNTER)
		work_before_read(fake, fd, address);
	*ret = found->value;
	return end_access(fake, 0);
}

static int store(const struct fake_faults *faults, struct fake_register *target, uint64_t value)
{
	if (faults->write_errno)
		return (int)-faults->write_errno;
	if (faults->drop_writes)
		return 0;
	if (target->role == ROLE_SIGN_EXTENDING_COUNTER)
		value = (uint64_t)(int64_t)(int32_t)value & target->valid_bits;
	if (target->role == ROLE_READ_ONLY || (value & ~target->valid_bits))
		return -EIO;
	uint64_t kept = (uint64_t)faults->kept_bits;
	target->value = (value & ~kept) | (target->value & kept);
	return 0;
}

static int write_register(void *self, int fd, uint32_t address, uint64_t value)
{
	struct fake_registers *fake = self;
	struct fake_state *state = fake->state;
	int result, cpu;
	valid_access(fake, fd, &cpu);
	if (state->n_logged < FAKE_LOG_LIMIT)
		state->log[state->n_logged++] = (struct fake_access){ cpu, address, value };
	struct fake_register *found = begin_access(fake, fd, address, &result);
	if (fd >= FIRST_DESCRIPTOR + READ_ONLY_DESCRIPTORS)
		return -EBADF;
	return end_access(fake, found ? store(&state->faults, found, value) : result);
}

static struct fake_registers *map_state(const char *root, int flags)
{
	AUTO_TEXT path = { 0 };
	text_printf(&path, "%s/registers", root);
	AUTO_CLOSE int fd = open(text_string(&path), O_RDWR | O_CLOEXEC | flags, 0666);
	if (fd < 0 || ftruncate(fd, sizeof(struct fake_state)) < 0)
		return NULL;
	void *state =
		mmap(NULL, sizeof(struct fake_state), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct fake_registers *fake = state == MAP_FAILED ? NULL : malloc(sizeof(*fake));
	if (!fake)
		return NULL;
	*fake = (struct fake_registers){ .kernel = *kernel_linux(), .state = state };
	fake->model = fake_model_named(fake->state->model);
	fake->kernel.self = fake;
	fake->kernel.open_registers = open_registers;
	fake->kernel.read_register = read_register;
	fake->kernel.write_register = write_register;
	fake->kernel.close_registers = close_registers;
	return fake;
}

/* LINE is "PATH=CONTENT". */
PRINTF_LIKE(2, 3) static void put(const char *root, const char *format, ...)
{
	AUTO_TEXT line = { 0 };
	text_printf(&line, "%s/", root);
	TEXT_ADD_VARIADIC(&line, format);
	char *content = strchr(line.data + strlen(root), '=');
	*content++ = '\0';
	char *slash = strrchr(line.data, '/');
	*slash = '\0';
	pmuscope_error_destroy(make_directories(line.data));
	*slash = '/';
	FILE *file = fopen(line.data, "we");
	if (!file || fprintf(file, "%s\n", content) < 0 || fclose(file) != 0)
		abort();
}

static void put_pmu(const char *root, const char *name, unsigned type, const char *cpus_file,
		    unsigned first, unsigned last)
{
	static const char directory[] = "sys/bus/event_source/devices";
	put(root, "%s/%s/type=%u", directory, name, type);
	put(root, "%s/%s/%s=%u-%u", directory, name, cpus_file, first, last);
	put(root, "%s/%s/format/event=config:0-7", directory, name);
	put(root, "%s/%s/format/umask=config:8-15", directory, name);
}

static void write_root(const char *root, const struct fake_model *model, unsigned cores)
{
	put(root,
	    "proc/cpuinfo=processor\t: 0\nvendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\n"
	    "stepping\t: 1\nflags\t\t: %s",
	    model->vendor, model->family, model->model, model->flags);
	put(root, "proc/sys/kernel/random/boot_id=first");
	put(root, "sys/devices/system/cpu/online=0-%u", cores - 1);
	put(root, "sys/devices/system/cpu/smt/active=1");
	for (unsigned cpu = 0; cpu < cores; cpu++)
		put(root, "dev/cpu/%u/placeholder=", cpu);
	if (model->hybrid) {
		put_pmu(root, "cpu_core", 4, "cpus", 0, cores / 2 - 1);
		put_pmu(root, "cpu_atom", 10, "cpus", cores / 2, cores - 1);
	}
	if (model->core >= CORE_AMD)
		put_pmu(root, "amd_l3", 11, "cpumask", 0, 0);
}

struct fake_registers *fake_registers_create(const char *root, const char *model, unsigned cores)
{
	const struct fake_model *described = fake_model_named(model);
	if (!described || !cores || cores > FAKE_CPU_LIMIT)
		return NULL;
	write_root(root, described, cores);
	struct fake_registers *fake = map_state(root, O_CREAT | O_TRUNC);
	if (!fake)
		return NULL;
	fake->model = described;
	snprintf(fake->state->model, sizeof(fake->state->model), "%s", model);
	fake->state->n_cpus = cores;
	fake_build(fake);
	return fake;
}

struct fake_registers *fake_registers_attach(const char *root)
{
	return map_state(root, 0);
}

void fake_registers_destroy(struct fake_registers *fake)
{
	if (fake)
		munmap(fake->state, sizeof(*fake->state));
	free(fake);
}

const struct kernel *fake_registers_kernel(struct fake_registers *fake)
{
	return &fake->kernel;
}

struct fake_faults *fake_registers_faults(struct fake_registers *fake)
{
	return &fake->state->faults;
}

uint64_t *fake_register(struct fake_registers *fake, int cpu, uint32_t address)
{
	struct fake_register *found = fake_find(fake, cpu, address);
	if (!found)
		abort();
	return &found->value;
}

size_t fake_registers_controls(struct fake_registers *fake,
			       struct fake_access ret[(FAKE_CPU_LIMIT + 1) * FAKE_REGISTER_LIMIT])
{
	size_t n = 0;
	for (int cpu = -1; cpu < (int)fake->state->n_cpus; cpu++) {
		const struct fake_bank *bank =
			cpu < 0 ? &fake->state->package : &fake->state->cpus[cpu];
		for (size_t i = 0; i < bank->n; i++) {
			const struct fake_register *each = &bank->registers[i];
			if (each->role == ROLE_CONTROL)
				ret[n++] = (struct fake_access){ cpu < 0 ? 0 : cpu, each->address,
								 each->value };
		}
	}
	return n;
}

const struct fake_access *fake_registers_writes(struct fake_registers *fake, size_t *n_ret)
{
	*n_ret = (size_t)fake->state->n_logged;
	return fake->state->log;
}

int64_t *fake_registers_accesses(struct fake_registers *fake)
{
	return &fake->state->accesses;
}
