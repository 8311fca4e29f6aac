/*
 * The whole command on the fake perf kernel, with counters that user space may read. RDPMC faults
 * here, and is then emulated. From one reading to the next the processor single-steps, so each
 * counter advances by exactly its event's low byte for every instruction that really runs.
 *
 * The environment is that of perf_main.c, and FAKE_RDPMC_MOVES=N,M: at every Nth of its first M
 * readings the task is "descheduled", and comes back to find its events in other counters.
 */
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "command.h"
#include "fake/perf_kernel.h"

enum {
	PAGE_LIMIT = 32,
	COUNTER_WIDTH = 48,
	TRAP_FLAG = 0x100,
	FIXED_COUNTER = 1 << 30,
	EXIT_SKIP = 77,
	EXIT_WRONG_COUNTER = 78,
};

static struct {
	struct fake_perf *fake;
	struct perf_event_mmap_page *pages[PAGE_LIMIT];
	uint64_t weights[PAGE_LIMIT];
	uint64_t instructions, readings, moves;
	unsigned long move_period, move_limit;
	struct sigaction crash_handler;
} pmu;

/* The cycles event has a fixed counter; the others turn through the general ones. */
static void place_counters(void)
{
	for (unsigned i = 0; i < PAGE_LIMIT; i++) {
		if (!pmu.pages[i])
			continue;
		pmu.pages[i]->lock += 2;
		pmu.pages[i]->index = 1 + (pmu.weights[i] == 0x3c ? FIXED_COUNTER | 1
								  : (i + pmu.moves) % PAGE_LIMIT);
	}
}

/* Linux starts a counter below zero, so it soon wraps. */
static uint64_t read_counter(uint32_t number)
{
	for (unsigned i = 0; i < PAGE_LIMIT; i++) {
		if (pmu.pages[i] && pmu.pages[i]->index - 1 == number)
			return (pmu.weights[i] * (pmu.instructions - 300)) &
			       low_bits(COUNTER_WIDTH);
	}
	if (!pmu.moves)
		_exit(EXIT_WRONG_COUNTER);
	return 0;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	if (info->si_code != SI_KERNEL || memcmp((void *)registers[REG_RIP], "\x0f\x33", 2) != 0) {
		pmu.crash_handler.sa_sigaction(number, info, context);
		return;
	}
	if (++pmu.readings <= pmu.move_limit && pmu.readings % pmu.move_period == 0) {
		pmu.moves++;
		pmu.instructions += 1000000;
		place_counters();
	}
	uint64_t value = read_counter((uint32_t)registers[REG_RCX]);
	registers[REG_RAX] = (uint32_t)value;
	registers[REG_RDX] = (greg_t)(value >> 32);
	registers[REG_RIP] += 2;
	registers[REG_EFL] |= TRAP_FLAG;
}

/* The stepping ends when the generated code restores the flags that it started with. */
static void on_step(UNUSED int number, UNUSED siginfo_t *info, UNUSED void *context)
{
	pmu.instructions++;
}

static void catch_signal(int number, void (*handler)(int, siginfo_t *, void *),
			 struct sigaction *before)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK };
	sigaction(number, &action, before);
}

static int map_event(UNUSED void *self, int fd, struct perf_event_mmap_page **ret)
{
	if (!pmu.crash_handler.sa_sigaction) {
		catch_signal(SIGSEGV, on_fault, &pmu.crash_handler);
		catch_signal(SIGTRAP, on_step, NULL);
	}
	unsigned i = 0;
	while (pmu.pages[i])
		i++;
	const struct perf_event_attr *attr = fake_perf_attr(pmu.fake, fd);
	static const uint8_t generic[] = { [PERF_COUNT_HW_CPU_CYCLES] = 0x3c,
					   [PERF_COUNT_HW_INSTRUCTIONS] = 1,
					   [PERF_COUNT_HW_REF_CPU_CYCLES] = 3 };
	pmu.weights[i] = attr->type == PERF_TYPE_HARDWARE ? generic[attr->config & 0xff]
							  : attr->config & 0xff;
	*ret = pmu.pages[i] = calloc(1, sizeof(**ret));
	if (!*ret)
		abort();
	(*ret)->cap_user_rdpmc = true;
	(*ret)->pmc_width = COUNTER_WIDTH;
	place_counters();
	return 0;
}

static void unmap_event(UNUSED void *self, struct perf_event_mmap_page *page)
{
	for (unsigned i = 0; i < PAGE_LIMIT; i++) {
		if (pmu.pages[i] == page)
			pmu.pages[i] = NULL;
	}
	free(page);
}

static void exit_successfully(UNUSED int number)
{
	_exit(EXIT_SUCCESS);
}

/* It does not fault where the kernel has been told to allow it always. */
static int probe_rdpmc(void)
{
	signal(SIGSEGV, exit_successfully);
	__asm__ volatile("rdpmc" : : "c"(0) : "rax", "rdx");
	return EXIT_SKIP;
}

int main(int argc, char **argv)
{
	const char *description = getenv("FAKE_PERF"), *moves = getenv("FAKE_RDPMC_MOVES");
	if (!description)
		return probe_rdpmc();
	if (moves) {
		char *end;
		pmu.move_period = strtoul(moves, &end, 10);
		pmu.move_limit = strtoul(end + 1, NULL, 10);
	}
	pmu.fake = fake_perf_create(description);
	fake_perf_write_root(pmu.fake, getenv("FAKE_PERF_ROOT"));
	struct kernel kernel = *fake_perf_kernel(pmu.fake);
	kernel.map_event = map_event;
	kernel.unmap_event = unmap_event;
	int status = cli_main(argc, argv, &kernel);
	fake_perf_destroy(pmu.fake);
	return status;
}
