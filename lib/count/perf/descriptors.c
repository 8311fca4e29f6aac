/* The descriptors of cgroups, and the limit on all descriptors. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

#include "count/perf/perf.h"

struct pmuscope_error *make_room_for_descriptors(struct counting *counting)
{
	struct perf_state *state = counting->state;
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return error_from_errno(errno, "cannot read the limit on open files");
	rlim_t soft = limit.rlim_cur;
	bool at_hard_limit = soft >= limit.rlim_max;
	limit.rlim_cur = limit.rlim_max;
	if (!at_hard_limit && counting->options.may_raise_descriptor_limit &&
	    setrlimit(RLIMIT_NOFILE, &limit) == 0) {
		state->original_descriptor_limit = soft;
		return NULL;
	}
	size_t needed = 0;
	for (size_t i = 0; i < counting->n_readings; i++)
		needed += !counting->options.plan->slots[counting->readings[i].slot].event.tool;
	return error_new(PMUSCOPE_ERROR_SYSTEM,
			 "counting needs %zu file descriptors, one for each event on each CPU or "
			 "thread, but the %s limit on open files is %llu in all; raise it with "
			 "'ulimit -n'%s, or count fewer events",
			 needed, at_hard_limit ? "hard" : "soft", (unsigned long long)soft,
			 at_hard_limit ? " as root" : "");
}

void restore_descriptor_limit(const struct perf_state *state)
{
	struct rlimit limit;
	if (!state->original_descriptor_limit || getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return;
	limit.rlim_cur = state->original_descriptor_limit;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* Where version 1 mounts the controller; the unified tree beside version 1; version 2 alone. */
static const char *const cgroup_mounts[] = {
	"/sys/fs/cgroup/perf_event",
	"/sys/fs/cgroup/unified",
	"/sys/fs/cgroup",
};

void count_cgroup_root(const struct machine *machine, struct text *path)
{
	for (size_t i = 0; i < ARRAY_LENGTH(cgroup_mounts); i++) {
		text_clear(path);
		text_printf(path, "%s%s/", machine_root(machine), cgroup_mounts[i]);
		if (access(text_string(path), F_OK) == 0)
			break;
	}
}

static struct pmuscope_error *open_cgroup(struct counting *counting, const char *name, int *ret)
{
	AUTO_TEXT path = { 0 };
	count_cgroup_root(counting->machine, &path);
	if (starts_with(name, "/sys/fs/cgroup/")) {
		text_clear(&path);
		text_printf(&path, "%s/", machine_root(counting->machine));
	}
	text_add(&path, name + strspn(name, "/"));
	TRY_ALLOC(!path.failed);
	while ((*ret = open(path.data, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0) {
		if (errno != EMFILE)
			return error_from_errno(errno, "cannot open the cgroup '%s' at %s", name,
						path.data);
		TRY(make_room_for_descriptors(counting));
	}
	return NULL;
}

struct pmuscope_error *find_cgroup(struct counting *counting, const char *name, int *ret)
{
	struct perf_state *state = counting->state;
	for (size_t i = 0; i < state->n_cgroups; i++) {
		if (strcmp(state->cgroups[i].name, name) == 0) {
			*ret = state->cgroups[i].fd;
			return NULL;
		}
	}
	struct open_cgroup *cgroup = ARENA_PUSH(&counting->arena, state->cgroups, state->n_cgroups);
	TRY_ALLOC(cgroup);
	*cgroup = (struct open_cgroup){ name, -1 };
	TRY(open_cgroup(counting, name, &cgroup->fd));
	*ret = cgroup->fd;
	return NULL;
}
