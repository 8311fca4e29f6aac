/* pmuscope doctor: what can be counted here, why not the rest, and the smallest fix. */
#include "findings.h"

enum {
	OPTION_SAVE = 1,
	OPTION_RESTORE,
};

static const struct option_spec options[] = {
	{ OPTION_SAVE, 0, "save", "DIR",
	  "Also copy what describes this machine to DIR, for --sysroot" },
	{ OPTION_RESTORE, 0, "restore", NULL,
	  "First restore the registers that a killed run of --backend msr left" },
	FORMAT_OPTION,
	MACHINE_OPTIONS,
	{ 0 },
};

struct doctor {
	struct workspace *workspace;
	const char *save_directory;
	bool restore;
};

static struct pmuscope_error *handle_option(void *self, const struct option_spec *option,
					    const char *value)
{
	struct doctor *doctor = self;
	if (option->id == OPTION_SAVE)
		doctor->save_directory = value;
	else if (option->id == OPTION_RESTORE)
		doctor->restore = true;
	else
		return workspace_option(doctor->workspace, option, value);
	return NULL;
}

static struct pmuscope_error *run(const struct cli *cli, int argc, char **argv, UNUSED int *status)
{
	AUTO_WORKSPACE workspace = { 0 };
	struct doctor doctor = { .workspace = &workspace };
	struct operands operands;
	TRY(options_parse(cli, argc, argv, handle_option, &doctor, &operands));
	if (operands.n)
		return usage_error("doctor takes no argument, but got '%s'", operands.words[0]);
	TRY(workspace_open(&workspace, cli));
	struct machine *machine = workspace.machine;
	/* First, so that a machine that cannot be examined can still be sent to someone. */
	if (doctor.save_directory) {
		TRY(machine_save(machine, doctor.save_directory));
		print_message("saved this machine in %s; read it with --sysroot",
			      doctor.save_directory);
	}

	struct findings findings = { .arena = &workspace.arena };
	if (doctor.restore)
		TRY(restore_registers(&findings, machine));
	if (!machine_is_described(machine)) {
		TRY(examine_counting(&findings, machine));
		TRY(examine_settings(&findings, machine));
		TRY(examine_registers(&findings, workspace.catalog));
	}
	TRY(examine_catalog(&findings, workspace.catalog));
	return print_findings(&findings, machine, workspace.format);
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Say what can be counted here, why not the rest, and the smallest fix",
	.usage = "[OPTION...]",
	.description =
		"Tries each kind of counting, and explains every refusal: hypervisor, seccomp, "
		"perf_event_paranoid, capabilities, watchdog, lockdown or a missing "
		"catalogue. It changes no setting.",
	.options = options,
	.run = run,
};
