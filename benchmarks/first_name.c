/*
 * From nothing to the first encoded name of this CPU, beside libpfm4. Each round is a new process,
 * which times itself from before its first call into the library.
 */
#include <perfmon/pfmlib_perf_event.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timing.h"

enum {
	ROUNDS = 101,
	GOAL = 3,
};

static bool encode_with_libpfm4(const char *name)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t argument = { .attr = &attr, .size = sizeof(argument) };
	return pfm_initialize() == PFM_SUCCESS &&
	       pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &argument) ==
		       PFM_SUCCESS;
}

static bool encode_with_pmuscope(const char *name)
{
	struct pmuscope_encoder *encoder;
	const struct pmuscope_encoding *const *encodings;
	return !pmuscope_encoder_open(NULL, &encoder) &&
	       !pmuscope_encode(encoder, name, sizeof(struct perf_event_attr), &encodings);
}

static int be_a_round(const char *library, const char *name)
{
	bool ours = strcmp(library, "pmuscope") == 0;
	now_ns(); /* the first use of the clock is not the library's time */
	double start = now_ns();
	bool encoded = ours ? encode_with_pmuscope(name) : encode_with_libpfm4(name);
	double elapsed_ns = encoded ? now_ns() - start : 0;
	return write(STDOUT_FILENO, &elapsed_ns, sizeof(elapsed_ns)) != sizeof(elapsed_ns);
}

/* 0 if the library does not know NAME. */
static double time_a_process(const char *library, const char *name)
{
	int ends[2];
	pid_t child;
	double elapsed_ns;
	posix_spawn_file_actions_t actions;
	const char *arguments[] = { "first_name", library, name, NULL };
	if (pipe(ends) || posix_spawn_file_actions_init(&actions) ||
	    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) ||
	    posix_spawn(&child, "/proc/self/exe", &actions, NULL, (char **)arguments, environ) ||
	    close(ends[1]) || waitpid(child, NULL, 0) != child ||
	    read(ends[0], &elapsed_ns, sizeof(elapsed_ns)) != sizeof(elapsed_ns))
		give_up("cannot run a round");
	close(ends[0]);
	posix_spawn_file_actions_destroy(&actions);
	return elapsed_ns;
}

/* Retired branches or loads, which only a vendor's table can supply. */
static const char *choose_name(const char *library)
{
	static const char *const names[] = { "BR_INST_RETIRED.NEAR_CALL", "ex_ret_brn",
					     "RETIRED_BRANCH_INSTRUCTIONS", "L1D_CACHE_REFILL" };
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		if (time_a_process(library, names[i]) > 0)
			return names[i];
	}
	printf("Skipped: %s does not know this CPU\n", library);
	exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	if (argc == 3)
		return be_a_round(argv[1], argv[2]);
	const char *our_name = choose_name("pmuscope"), *their_name = choose_name("libpfm4");
	double ours[ROUNDS], theirs[ROUNDS];
	for (size_t round = 0; round < ROUNDS; round++) {
		ours[round] = time_a_process("pmuscope", our_name);
		theirs[round] = time_a_process("libpfm4", their_name);
	}
	double our_ns = median(ours, ROUNDS), their_ns = median(theirs, ROUNDS);
	printf("From nothing to %s: %.3f ms; libpfm4 %.3f ms, %.1f times as long (goal %d: %s)\n",
	       our_name, our_ns / 1e6, their_ns / 1e6, their_ns / our_ns, GOAL,
	       verdict(their_ns >= GOAL * our_ns));
	return 0;
}
