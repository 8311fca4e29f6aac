/*
 * minimal_stat TYPE:CONFIG... -- COMMAND...
 * The least that counting a command takes: fork, open, exec, wait, read, print.
 */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	EVENT_LIMIT = 64
};

static int open_event(const char *spelling, pid_t child)
{
	char *colon;
	struct perf_event_attr attr = {
		.type = (uint32_t)strtoul(spelling, &colon, 0),
		.size = sizeof(attr),
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = 1,
		.inherit = 1,
		.enable_on_exec = 1,
		.exclude_kernel = geteuid() != 0,
	};
	attr.config = strtoull(colon + (*colon == ':'), NULL, 0);
	return (int)syscall(SYS_perf_event_open, &attr, child, -1, -1, 0);
}

int main(int argc, char **argv)
{
	int n_events = 0, go[2], fds[EVENT_LIMIT];
	while (1 + n_events < argc && strcmp(argv[1 + n_events], "--") != 0)
		n_events++;
	if (n_events > EVENT_LIMIT || n_events + 2 >= argc || pipe(go) < 0)
		return EXIT_FAILURE;
	pid_t child = fork();
	if (child == 0) {
		char byte;
		if (read(go[0], &byte, 1) == 1)
			execvp(argv[n_events + 2], &argv[n_events + 2]);
		_exit(127);
	}
	for (int i = 0; i < n_events; i++)
		fds[i] = open_event(argv[1 + i], child);
	int status;
	if (child < 0 || write(go[1], "", 1) != 1 || waitpid(child, &status, 0) < 0)
		return EXIT_FAILURE;
	for (int i = 0; i < n_events; i++) {
		uint64_t values[3];
		if (read(fds[i], values, sizeof(values)) > 0)
			printf("%" PRIu64 " %s\n", values[0], argv[1 + i]);
	}
	return WEXITSTATUS(status);
}
