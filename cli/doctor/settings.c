/* Findings that come from the machine's settings and the catalogue. */
#include <string.h>

#include "findings.h"

static struct pmuscope_error *examine_user_reads(struct findings *findings, struct machine *machine,
						 const struct pmu *core)
{
	struct finding finding = { "user-reads", .title = "User-space reads" };
	bool arm = core->vendor == VENDOR_ARM;
	long long allowed;
	bool known =
		arm ? machine_read_number(machine, &allowed, "proc/sys/kernel/perf_user_access")
		    : machine_read_number(machine, &allowed,
					  "sys/bus/event_source/devices/%s/rdpmc", core->name);
	if (!known) /* x86 shows the setting to root alone */
		return NULL;
	if (allowed)
		return findings_add(findings, finding,
				    "a thread reads its counters with no system call");
	finding.status = FINDING_UNAVAILABLE;
	finding.cause = "setting";
	finding.fix =
		arm ? "run 'sudo sysctl kernel.perf_user_access=1'"
		    : arena_printf(findings->arena,
				   "run 'echo 1 | sudo tee /sys/bus/event_source/devices/%s/rdpmc'",
				   core->name);
	TRY_ALLOC(finding.fix);
	return findings_add(findings, finding, "%s is 0, so each read is a system call",
			    arm ? "perf_user_access" : "rdpmc");
}

static struct pmuscope_error *examine_watchdog(struct findings *findings, struct machine *machine)
{
	struct finding finding = { "watchdog", .title = "NMI watchdog" };
	if (!machine_watchdog_active(machine))
		return findings_add(findings, finding, "off");
	finding.status = FINDING_LIMITED;
	finding.cause = "watchdog";
	finding.fix = "run 'sudo sysctl kernel.nmi_watchdog=0' to have its counter";
	return findings_add(findings, finding, "on: it holds one counter, which plans allow for");
}

static struct pmuscope_error *examine_lockdown(struct findings *findings, struct machine *machine)
{
	const char *lockdown = read_access_settings(machine).lockdown;
	if (strcmp(lockdown, "none") == 0)
		return NULL;
	struct finding finding = {
		"lockdown",
		"Kernel lockdown",
		FINDING_LIMITED,
		.cause = "lockdown",
		.fix = "boot without lockdown, which Secure Boot turns on; ordinary counting works",
	};
	return findings_add(
		findings, finding, "%s: no register may be written (--backend msr)%s", lockdown,
		strcmp(lockdown, "integrity") == 0 ? "" : ", and tracing is restricted");
}

struct pmuscope_error *examine_settings(struct findings *findings, struct machine *machine)
{
	const struct pmu *const *cores;
	size_t n;
	TRY(machine_core_pmus(machine, &cores, &n));
	if (cores[0]->n_boxes)
		TRY(examine_user_reads(findings, machine, cores[0]));
	TRY(examine_watchdog(findings, machine));
	return examine_lockdown(findings, machine);
}

struct pmuscope_error *examine_catalog(struct findings *findings, struct catalog *catalog)
{
	struct finding finding = { "catalog", .title = "Catalogue" };
	const struct event_definition *const *events;
	const struct metric_definition *const *metrics;
	size_t n_events = 0, n_metrics = 0;
	AUTO(pmuscope_error) broken = catalog_events(catalog, &events, &n_events);
	if (!broken)
		broken = catalog_metrics(catalog, &metrics, &n_metrics);
	const char *gap = broken ? pmuscope_error_message(broken) : catalog_gap(catalog);
	if (!gap)
		return findings_add(findings, finding, "%zu events and %zu metrics for this CPU",
				    n_events, n_metrics);
	finding.status = broken ? FINDING_UNAVAILABLE : FINDING_LIMITED;
	finding.cause = "catalog";
	return findings_add(findings, finding, "%s", gap);
}
