#include "bench/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
	HASTY_STEP_US = 200,
};

void process_release(struct process *process)
{
	if (process->pid <= 0)
		return;
	kill(process->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(process->pid, &process->status, 0));
	close(process->lifeline);
	process->pid = 0;
}

struct pmuscope_error *process_start(struct process *process, int (*body)(void *self), void *self)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_from_errno(errno, "cannot create a pipe");
	pid_t parent = getpid(), pid = fork();
	if (pid == 0) {
		fcntl(ends[1], F_SETFD, 0);
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		_exit(getppid() == parent ? body(self) : EXIT_FAILURE);
	}
	int errnum = errno;
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return error_from_errno(errnum, "cannot start a process");
	}
	*process = (struct process){ .pid = pid, .lifeline = ends[0] };
	return NULL;
}

/* Time is counted in steps, so that being suspended with the child does not use up the limit. */
bool process_wait(struct process *process, double seconds, const volatile uint64_t *progress)
{
	uint64_t seen = progress ? *progress : 0;
	for (double waited = 0; waited < seconds;) {
		struct pollfd lifeline = { .fd = process->lifeline };
		bool hung_up = poll(&lifeline, 1, (int)(PROCESS_STEP_SECONDS * 1000)) > 0;
		if (waitpid(process->pid, &process->status, WNOHANG) != 0) {
			close(process->lifeline);
			process->pid = 0;
			return true;
		}
		/* The child is on its way out, or has only closed its descriptors. */
		if (hung_up)
			usleep(HASTY_STEP_US);
		waited += hung_up ? HASTY_STEP_US / 1e6 : PROCESS_STEP_SECONDS;
		if (progress && *progress != seen) {
			seen = *progress;
			waited = 0;
		}
	}
	return false;
}
