/*
 * loop TURNS [threads|children N]: runs two instructions a turn, itself or in each of N others.
 * Everything else that it executes depends only on the length of its arguments.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	MOST_THREADS = 16
};

static void *spin(void *turns)
{
	uint64_t left = *(const uint64_t *)turns;
	__asm__ volatile("1: subs %0, %0, #1\n\tb.ne 1b" : "+r"(left) : : "cc");
	return NULL;
}

static int in_threads(uint64_t turns, long n)
{
	pthread_t threads[MOST_THREADS];
	for (long i = 0; i < n; i++) {
		if (i == MOST_THREADS || pthread_create(&threads[i], NULL, spin, &turns) != 0)
			exit(1);
	}
	for (long i = 0; i < n; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

static int in_children(uint64_t turns, long n)
{
	for (long i = 0; i < n; i++) {
		pid_t child = fork();
		if (child == 0) {
			spin(&turns);
			_exit(0);
		}
		if (child < 0 || waitpid(child, NULL, 0) < 0)
			return 1;
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 2 && argc != 4)
		return 2;
	uint64_t turns = strtoull(argv[1], NULL, 10);
	if (argc == 2)
		return spin(&turns) != NULL;
	long n = strtol(argv[3], NULL, 10);
	return strcmp(argv[2], "threads") == 0 ? in_threads(turns, n) : in_children(turns, n);
}
