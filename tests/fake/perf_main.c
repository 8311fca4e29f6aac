/*
 * The whole command on the fake perf kernel that FAKE_PERF describes. That machine's files are
 * written to FAKE_PERF_ROOT, for --sysroot, and its opened events to FAKE_PERF_LOG.
 */
#include "command.h"
#include "fake/perf_kernel.h"

int main(int argc, char **argv)
{
	const char *description = getenv("FAKE_PERF"), *root = getenv("FAKE_PERF_ROOT");
	const char *log_path = getenv("FAKE_PERF_LOG");
	struct fake_perf *fake = fake_perf_create(description ? description : "");
	FILE *log = log_path ? fopen(log_path, "we") : NULL;
	fake_perf_log_to(fake, log);
	if (root)
		fake_perf_write_root(fake, root);

	int status = cli_main(argc, argv, fake_perf_kernel(fake));
	fake_perf_destroy(fake);
	if (log)
		fclose(log);
	return status;
}
