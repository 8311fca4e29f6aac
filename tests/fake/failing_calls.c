#include "fake/failing_calls.h"

#include <dirent.h>
#include <errno.h>
#include <jansson.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

static struct {
	bool active;
	enum call_kind kind;
	size_t countdown;
	struct failing_outcome outcome;
	void *blocks[1 << 16];
} state;

static bool fails(enum call_kind kind, const char *name)
{
	if (!state.active || kind != state.kind || state.countdown-- != 0)
		return false;
	state.outcome.failed_call = name;
	errno = kind == CALL_ALLOCATION ? ENOMEM : EIO;
	return true;
}

static void *remember(void *block)
{
	if (state.active && block) {
		if (state.outcome.leaked_blocks == ARRAY_LENGTH(state.blocks))
			abort();
		state.blocks[state.outcome.leaked_blocks++] = block;
	}
	return block;
}

static void forget(const void *block)
{
	for (size_t i = state.outcome.leaked_blocks; state.active && block && i-- > 0;) {
		if (state.blocks[i] == block) {
			state.blocks[i] = state.blocks[--state.outcome.leaked_blocks];
			return;
		}
	}
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
#define WRAP(type, name, parameters)   \
	type __real_##name parameters; \
	type __wrap_##name parameters; \
	type __wrap_##name parameters

#define ALLOCATOR(name, parameters, arguments)                                                   \
	WRAP(void *, name, parameters)                                                           \
	{                                                                                        \
		return fails(CALL_ALLOCATION, #name) ? NULL : remember(__real_##name arguments); \
	}

#define SYSTEM_CALL(type, failure, name, parameters, arguments)                       \
	WRAP(type, name, parameters)                                                  \
	{                                                                             \
		return fails(CALL_SYSTEM, #name) ? failure : __real_##name arguments; \
	}

// clang-format off
ALLOCATOR(malloc, (size_t size), (size))
ALLOCATOR(calloc, (size_t n, size_t size), (n, size))
ALLOCATOR(strdup, (const char *string), (string))
SYSTEM_CALL(int, -1, open64, (const char *path, int flags, int mode), (path, flags, mode))
SYSTEM_CALL(DIR *, NULL, opendir, (const char *path), (path))
SYSTEM_CALL(ssize_t, -1, read, (int fd, void *bytes, size_t n), (fd, bytes, n))
SYSTEM_CALL(ssize_t, -1, write, (int fd, const void *bytes, size_t n), (fd, bytes, n))
SYSTEM_CALL(int, -1, ioctl, (int fd, unsigned long request, long value), (fd, request, value))
SYSTEM_CALL(long, -1, syscall, (long n, long a, long b, long c, long d, long e), (n, a, b, c, d, e))
SYSTEM_CALL(int, -1, madvise, (void *start, size_t n, int advice), (start, n, advice))
SYSTEM_CALL(int, -1, fstat64, (int fd, struct stat *status), (fd, status))
SYSTEM_CALL(int, -1, fsync, (int fd), (fd))
SYSTEM_CALL(int, -1, rename, (const char *from, const char *to), (from, to))
SYSTEM_CALL(int, -1, getrusage, (int who, struct rusage *usage), (who, usage))
// clang-format on

WRAP(void *, realloc, (void *block, size_t size))
{
	if (fails(CALL_ALLOCATION, "realloc"))
		return NULL;
	forget(block);
	return remember(__real_realloc(block, size));
}

WRAP(void, free, (void *block))
{
	forget(block);
	__real_free(block);
}

WRAP(void *, mmap64, (void *start, size_t n, int access, int flags, int fd, off_t offset))
{
	void *mapping = fails(CALL_SYSTEM, "mmap")
				? MAP_FAILED
				: __real_mmap64(start, n, access, flags, fd, offset);
	state.outcome.leaked_mappings += mapping != MAP_FAILED;
	return mapping;
}

WRAP(int, munmap, (void *start, size_t n))
{
	state.outcome.leaked_mappings--;
	return __real_munmap(start, n);
}

void failing_begin(enum call_kind kind, size_t number)
{
	json_set_alloc_funcs(__wrap_malloc, __wrap_free);
	state.outcome = (struct failing_outcome){ 0 };
	state.kind = kind;
	state.countdown = number;
	state.active = true;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)

struct failing_outcome failing_end(void)
{
	state.active = false;
	return state.outcome;
}
