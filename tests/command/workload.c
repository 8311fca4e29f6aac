/*
 * A command with known counts. Its arguments are steps:
 *   touch=N    writes to N fresh pages
 *   thread=N   starts a thread that does so at the next `wait`
 *   wait       prints "ready", reads a line, and lets those threads work and end
 *   store=N    writes N times to the word at WATCHED_ADDRESS
 *   tell=WORD  sends WORD to standard output and reads perf's acknowledgement
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	WATCHED_ADDRESS = 0x20000000,
	THREAD_LIMIT = 8,
};

static struct worker {
	pthread_t thread;
	size_t pages;
} workers[THREAD_LIMIT];
static size_t n_workers;
static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

static volatile char *map(void *address, size_t size)
{
	void *memory = mmap(address, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
	if (memory == MAP_FAILED)
		abort();
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

static void touch(size_t pages)
{
	size_t page_size = (size_t)getpagesize();
	volatile char *memory = map(NULL, (pages + 1) * page_size);
	for (size_t i = 0; i < pages; i++)
		memory[i * page_size] = 1;
}

static void *work(void *self)
{
	pthread_rwlock_rdlock(&gate);
	touch(((struct worker *)self)->pages);
	pthread_rwlock_unlock(&gate);
	return NULL;
}

static void start_worker(size_t pages)
{
	if (!n_workers)
		pthread_rwlock_wrlock(&gate);
	struct worker *worker = &workers[n_workers++];
	worker->pages = pages;
	if (pthread_create(&worker->thread, NULL, work, worker) != 0)
		abort();
}

static void wait_for_line(void)
{
	char line[16];
	if (puts("ready") < 0 || fflush(stdout) != 0 || !fgets(line, sizeof(line), stdin))
		exit(EXIT_FAILURE);
	if (n_workers)
		pthread_rwlock_unlock(&gate);
	while (n_workers)
		pthread_join(workers[--n_workers].thread, NULL);
}

static void store(size_t times)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the test must know the address */
	volatile char *watched = map((void *)WATCHED_ADDRESS, (size_t)getpagesize());
	for (size_t i = 0; i < times; i++)
		*watched = 1;
}

static void tell(const char *word)
{
	char answer[sizeof("ack\n")];
	if (dprintf(STDOUT_FILENO, "%s\n", word) < 0 ||
	    read(STDIN_FILENO, answer, sizeof(answer)) != sizeof(answer) ||
	    memcmp(answer, "ack\n", sizeof(answer)) != 0)
		abort();
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		char *operand = argv[i];
		const char *step = strsep(&operand, "=");
		size_t number = operand ? strtoul(operand, NULL, 10) : 0;
		if (strcmp(step, "touch") == 0)
			touch(number);
		else if (strcmp(step, "thread") == 0 && n_workers < THREAD_LIMIT)
			start_worker(number);
		else if (strcmp(step, "wait") == 0)
			wait_for_line();
		else if (strcmp(step, "store") == 0)
			store(number);
		else if (strcmp(step, "tell") == 0 && operand)
			tell(operand);
		else
			return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
