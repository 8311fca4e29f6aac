/*
 * pmuscope on the fake registers in the root that FAKE_MSR_ROOT names. With "fake" as its first
 *word it works the machine instead:
 *
 *	fake create MODEL CORES		fake set CPU ADDRESS VALUE	fake fault NAME VALUE
 *	fake run CPU USER KERNEL	fake look-up SLICE TIMES	fake
 *controls|writes|accesses
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "command.h"
#include "fake/registers.h"

static int set_fault(struct fake_faults *faults, const char *name, int64_t value)
{
#define FAULT(member)                    \
	{                                \
#member, &faults->member \
	}
	const struct {
		const char *name;
		int64_t *member;
	} members[] = {
		FAULT(open_errno),  FAULT(write_errno),	     FAULT(fail_at),
		FAULT(fail_from),   FAULT(signal_at),	     FAULT(signal_number),
		FAULT(drop_writes), FAULT(allowlist),	     FAULT(denied_address),
		FAULT(kept_bits),   FAULT(lookups_per_read), FAULT(ticks_per_read),
	};
	for (size_t i = 0; i < ARRAY_LENGTH(members); i++) {
		if (strcmp(members[i].name, name) == 0) {
			*members[i].member = value;
			return EXIT_SUCCESS;
		}
	}
	return EXIT_FAILURE;
}

static void print_accesses(const struct fake_access *accesses, size_t n)
{
	for (size_t i = 0; i < n; i++)
		printf("%d %" PRIu32 " %" PRIu64 "\n", accesses[i].cpu, accesses[i].address,
		       accesses[i].value);
}

static int work(struct fake_registers *fake, int n_words, char **words)
{
	static struct fake_access controls[(FAKE_CPU_LIMIT + 1) * FAKE_REGISTER_LIMIT];
	uint64_t numbers[4] = { 0 };
	for (int i = 1; i < n_words && i < 4; i++)
		numbers[i] = strtoull(words[i], NULL, 0);
	if (strcmp(words[0], "fault") == 0 && n_words == 3)
		return set_fault(fake_registers_faults(fake), words[1], (int64_t)numbers[2]);
	if (strcmp(words[0], "set") == 0) {
		*fake_register(fake, (int)numbers[1], (uint32_t)numbers[2]) = numbers[3];
	} else if (strcmp(words[0], "run") == 0) {
		fake_registers_run(fake, (int)numbers[1], numbers[2], numbers[3]);
	} else if (strcmp(words[0], "look-up") == 0) {
		fake_registers_look_up(fake, (unsigned)numbers[1], numbers[2]);
	} else if (strcmp(words[0], "controls") == 0) {
		print_accesses(controls, fake_registers_controls(fake, controls));
	} else if (strcmp(words[0], "writes") == 0) {
		size_t n;
		const struct fake_access *writes = fake_registers_writes(fake, &n);
		print_accesses(writes, n);
	} else if (strcmp(words[0], "accesses") == 0) {
		printf("%" PRId64 "\n", *fake_registers_accesses(fake));
		*fake_registers_accesses(fake) = 0;
	} else {
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	const char *root = getenv("FAKE_MSR_ROOT");
	bool works_machine = argc > 2 && strcmp(argv[1], "fake") == 0;
	bool creates = works_machine && argc == 5 && strcmp(argv[2], "create") == 0;
	struct fake_registers *fake = NULL;
	if (root && creates)
		fake = fake_registers_create(root, argv[3], (unsigned)strtoul(argv[4], NULL, 10));
	else if (root)
		fake = fake_registers_attach(root);
	if (!fake) {
		fputs("FAKE_MSR_ROOT does not name a fake machine\n", stderr);
		return EXIT_FAILURE;
	}
	int status = EXIT_SUCCESS;
	if (!works_machine)
		status = cli_main(argc, argv, fake_registers_kernel(fake));
	else if (!creates)
		status = work(fake, argc - 2, argv + 2);
	fake_registers_destroy(fake);
	return status;
}
