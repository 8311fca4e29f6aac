#include "fuzz.h"

#include <stdio.h>
#include <sys/mman.h>

const char *fuzz_file(const uint8_t *data, size_t size)
{
	static int fd = -1;
	static char path[32];
	if (fd < 0) {
		fd = memfd_create("input", MFD_CLOEXEC);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	if (ftruncate(fd, 0) != 0 || pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	return path;
}

bool fuzz_succeeded(struct pmuscope_error *error)
{
	if (!error)
		return true;
	if (!*pmuscope_error_message(error))
		abort();
	pmuscope_error_destroy(error);
	return false;
}
