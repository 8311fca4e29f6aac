/* A child process that never outlives its parent, and is waited for with a time limit. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* process_wait() counts time in these steps. */
#define PROCESS_STEP_SECONDS 0.05

/* Start one as `AUTO_PROCESS process = { 0 };`. Releasing it kills a child that still runs. */
struct process {
	pid_t pid;
	int lifeline; /* a pipe that hangs up when the child ends */
	int status; /* as from waitpid(), once it has ended */
};

void process_release(struct process *process);
#define AUTO_PROCESS CLEANUP(process_release) struct process

/* Runs BODY(SELF) in a child, which exits with what that returns and dumps no core. */
struct pmuscope_error *process_start(struct process *process, int (*body)(void *self), void *self);

/* False if SECONDS pass in which the child neither ends nor changes *PROGRESS (may be NULL). */
bool process_wait(struct process *process, double seconds, const volatile uint64_t *progress);
