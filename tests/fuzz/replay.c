/* Feeds a fuzz target every file of a directory, whole and cut short. */
#include <glob.h>
#include <stdio.h>

#include "base/file.h"
#include "fuzz.h"

enum {
	CUTS = 16
};

static bool replay(const char *path)
{
	AUTO_TEXT content = { 0 };
	if (!fuzz_succeeded(file_read_bytes(path, MEBIBYTES(1), &content)))
		return false;
	for (size_t cut = 0; cut <= CUTS; cut++) {
		LLVMFuzzerTestOneInput((const uint8_t *)text_string(&content),
				       content.length * cut / CUTS);
	}
	return true;
}

int main(int argc, char **argv)
{
	glob_t seeds;
	if (argc != 2 || chdir(argv[1]) != 0 || glob("*", 0, NULL, &seeds) != 0) {
		fprintf(stderr, "give one directory that holds seeds\n");
		return 2;
	}
	bool all_read = true;
	for (size_t i = 0; i < seeds.gl_pathc; i++)
		all_read = replay(seeds.gl_pathv[i]) && all_read;
	globfree(&seeds);
	return all_read ? 0 : 1;
}
