#include "support.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/file.h"

static struct arena paths;
static char scratch_root[] = "/tmp/pmuscope-test-XXXXXX";
static pid_t scratch_owner;

void fail_with(const char *message, const char *file, int line)
{
	print_error("%s\n", message);
	_fail(file, line);
	abort();
}

void check_failure(struct pmuscope_error *error, const char *words, const char *file, int line)
{
	if (!error)
		fail_with("the call succeeded", file, line);
	if (!strstr(pmuscope_error_message(error), words))
		fail_with(pmuscope_error_message(error), file, line);
	pmuscope_error_destroy(error);
}

void check_near(double actual, double expected, double tolerance, const char *file, int line)
{
	if (!(fabs(actual - expected) <= tolerance))
		fail_with(arena_printf(&paths, "%.17g is not %.17g", actual, expected), file, line);
}

const char *reference_path(const char *relative)
{
	const char *path = arena_printf(&paths, "../shared/%s", relative);
	if (access(path, F_OK) != 0) {
		print_message("%s is absent\n", path);
		skip();
	}
	return path;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
			UNUSED struct FTW *place)
{
	return remove(path);
}

static void remove_scratch(void)
{
	if (getpid() == scratch_owner)
		nftw(scratch_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *relative)
{
	if (!scratch_owner) {
		require(mkdtemp(scratch_root));
		scratch_owner = getpid();
		atexit(remove_scratch);
	}
	return arena_printf(&paths, "%s/%s", scratch_root, relative);
}

const char *scratch_file(const char *relative, const char *content)
{
	const char *path = scratch_path(relative);
	assert_ok(make_directories(arena_strndup(&paths, path, strrchr(path, '/') - path)));
	FILE *file = fopen(path, "we");
	require(file);
	fputs(content, file);
	assert_int_equal(fclose(file), 0);
	return path;
}

/* SplitMix64. */
uint64_t next_random(uint64_t *state)
{
	uint64_t mixed = *state += 0x9e3779b97f4a7c15;
	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return mixed ^ mixed >> 31;
}
