/* The system calls of the fake perf kernel. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "fake/perf_model.h"

static struct fake_event *find_event(const struct fake_perf *fake, int fd)
{
	struct fake_event *event = fake->events;
	while (event && event->fd != fd)
		event = event->next;
	return event;
}

static int check_access(const struct fake_perf *fake, const struct fake_event *event,
			bool whole_cpu)
{
	bool capable = fake->perfmon || fake->admin;
	if (fake->seccomp)
		return (int)fake->seccomp;
	if (fake->paranoid > 2 && !fake->admin)
		return EACCES;
	if (!capable && ((fake->paranoid > 1 && !event->attr.exclude_kernel) ||
			 (fake->paranoid > 0 && whole_cpu)))
		return EACCES;
	return fake->lockdown && event->attr.type == PERF_TYPE_TRACEPOINT ? EPERM : 0;
}

static int identify(const struct fake_perf *fake, struct fake_event *event)
{
	static const uint64_t generic_codes[] = { 0x3c, 0xc0,  0x4f2e, 0x412e, 0xc4,
						  0xc5, 0x13c, 0,      0,      0x300 };
	uint64_t type = event->attr.type, config = event->attr.config;
	event->code = config;
	if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT ||
	    type == PERF_TYPE_BREAKPOINT)
		return 0;
	if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE) {
		uint32_t number = (uint32_t)config;
		if (type == PERF_TYPE_HW_CACHE)
			event->code = 0xca000000 + number;
		else if (number >= ARRAY_LENGTH(generic_codes) || !generic_codes[number])
			return ENOENT;
		else
			event->code = generic_codes[number];
		type = config >> 32 ? config >> 32 : PERF_TYPE_RAW;
	}
	for (size_t i = 0; i < fake->n_pmus; i++) {
		if ((uint64_t)fake->pmus[i].type == type)
			event->pmu = &fake->pmus[i];
	}
	return event->pmu ? 0 : ENOENT;
}

static int check_pmu(const struct fake_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct fake_pmu *pmu = event->pmu;
	if (!pmu)
		return 0;
	if (pmu->uncore)
		return event->task != -1 || attr->exclude_user || attr->exclude_kernel ||
				       attr->exclude_hv || attr->exclude_guest || attr->exclude_idle
			       ? EINVAL
			       : 0;
	if (event->cpu >= 0 && pmu->cpus.n && !cpu_list_has(&pmu->cpus, event->cpu))
		return ENOENT;
	return attr->precise_ip ? EINVAL : 0;
}

static int check_group(const struct fake_perf *fake, const struct fake_event *event,
		       const struct fake_event *leader)
{
	if (fake_is_metrics_field(event) && (!leader || leader->code != 0x400))
		return EINVAL;
	if (leader) {
		const struct fake_pmu *pmu = fake_group_pmu(leader);
		if (leader->leader != leader || leader->task != event->task ||
		    leader->cpu != event->cpu || leader->attr.inherit != event->attr.inherit ||
		    event->attr.pinned || event->attr.exclusive ||
		    (pmu && event->pmu && pmu != event->pmu))
			return EINVAL;
	}
	return fake_group_fits(fake, leader, event) ? 0 : EINVAL;
}

/* Returns an errno. */
static int check(const struct fake_perf *fake, struct fake_event *event, int leader_fd,
		 unsigned long flags)
{
	bool whole_cpu = event->task == -1 || (flags & PERF_FLAG_PID_CGROUP);
	int problem = check_access(fake, event, whole_cpu);
	if (problem)
		return problem;
	if ((whole_cpu && event->cpu < 0) || event->cpu >= fake->n_cpus)
		return EINVAL;
	event->leader = find_event(fake, leader_fd);
	if (leader_fd >= 0 && !event->leader)
		return EBADF;
	problem = identify(fake, event);
	if (!problem)
		problem = (int)fake_rule_for(fake, event).refusal;
	if (!problem)
		problem = check_pmu(event);
	return problem ? problem : check_group(fake, event, event->leader);
}

/* The descriptor is a real one, so that the limit on them applies. */
static int install(struct fake_perf *fake, const struct fake_event *model)
{
	struct fake_event *event = malloc(sizeof(*event));
	if (!event)
		return -ENOMEM;
	*event = *model;
	event->fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (event->fd < 0) {
		int problem = errno;
		free(event);
		return -problem;
	}
	event->enabled = event->owed_time = !event->attr.disabled || event->attr.enable_on_exec;
	struct fake_event **end = &fake->events;
	while (*end)
		end = &(*end)->next;
	*end = event;
	if (event->leader) {
		for (end = &event->leader->next_member; *end;)
			end = &(*end)->next_member;
		*end = event;
	} else {
		event->leader = event;
	}
	fake->calls.open_now++;
	return event->fd;
}

static int open_event(void *self, const struct perf_event_attr *attr, pid_t pid, int cpu,
		      int leader, unsigned long flags)
{
	struct fake_perf *fake = self;
	struct fake_event event = { .attr = *attr, .task = pid, .cpu = cpu };
	int problem = check(fake, &event, leader, flags);
	int result = problem ? -problem : install(fake, &event);
	fake->calls.opens++;
	if (fake->log) {
		fprintf(fake->log,
			"{\"type\": %u, \"config\": %" PRIu64 ", \"config1\": %" PRIu64
			", \"pid\": %d, \"cpu\": %d, \"leader\": %d, \"flags\": %lu, \"inherit\": "
			"%d, "
			"\"exclude_user\": %d, \"exclude_kernel\": %d, \"result\": %d}\n",
			attr->type, (uint64_t)attr->config, (uint64_t)attr->config1, (int)pid, cpu,
			leader, flags, attr->inherit, attr->exclude_user, attr->exclude_kernel,
			result);
		fflush(fake->log);
	}
	return result;
}

/* Looking at a group that no time has passed for lets a step pass, for all groups at once. */
static void catch_up(struct fake_perf *fake, const struct fake_event *event)
{
	if (event->leader->enabled && event->leader->owed_time && fake->step_ns)
		fake_perf_advance(fake, (uint64_t)fake->step_ns);
}

static int control_event(void *self, int fd, unsigned long request, unsigned long argument)
{
	struct fake_perf *fake = self;
	struct fake_event *event = find_event(fake, fd);
	fake->calls.controls++;
	if (!event)
		return -EBADF;
	if (request != PERF_EVENT_IOC_ENABLE && request != PERF_EVENT_IOC_DISABLE &&
	    request != PERF_EVENT_IOC_RESET)
		return -ENOTTY;
	if (request == PERF_EVENT_IOC_DISABLE)
		catch_up(fake, event);
	bool whole_group = argument & PERF_IOC_FLAG_GROUP;
	for (event = whole_group ? event->leader : event; event;
	     event = whole_group ? event->next_member : NULL) {
		if (request == PERF_EVENT_IOC_RESET)
			event->count = 0;
		else
			event->enabled = event->owed_time = request == PERF_EVENT_IOC_ENABLE;
	}
	return 0;
}

static uint64_t whole_count(const struct fake_event *event)
{
	return (uint64_t)(event->count + 0.5L);
}

static ssize_t read_event(void *self, int fd, void *buffer, size_t size)
{
	struct fake_perf *fake = self;
	struct fake_event *event = find_event(fake, fd);
	fake->calls.reads++;
	if (!event)
		return -EBADF;
	catch_up(fake, event);
	event->leader->owed_time = true;
	if (event->leader->failed)
		return 0;

	uint64_t format = event->attr.read_format, words[256] = { whole_count(event) };
	size_t n = 1;
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		words[n++] = event->enabled_ns + fake->late_ns;
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		words[n++] = event->running_ns;
	if (format & PERF_FORMAT_GROUP) {
		words[0] = 0;
		for (event = event->leader; event && n < ARRAY_LENGTH(words);
		     event = event->next_member, words[0]++)
			words[n++] = whole_count(event);
	}
	if (size < n * sizeof(*words))
		return -ENOSPC;
	memcpy(buffer, words, n * sizeof(*words));
	return (ssize_t)(n * sizeof(*words));
}

/* The page never offers rdpmc, which would read the real CPU. */
static int map_event(void *self, int fd, struct perf_event_mmap_page **ret)
{
	const struct fake_event *event = find_event(self, fd);
	if (!event)
		return -EBADF;
	if (event->attr.inherit && event->cpu < 0)
		return -EINVAL;
	return (*ret = calloc(1, sizeof(**ret))) ? 0 : -ENOMEM;
}

static void unmap_event(UNUSED void *self, struct perf_event_mmap_page *page)
{
	free(page);
}

static void close_event(void *self, int fd)
{
	struct fake_perf *fake = self;
	struct fake_event *event = find_event(fake, fd), **link;
	if (!event)
		fake_perf_abort("close", "not an open event");
	if (event->leader == event) { /* its members become leaders */
		for (struct fake_event *member = event->next_member; member;
		     member = TAKE(member->next_member))
			member->leader = member;
	} else {
		for (link = &event->leader->next_member; *link != event;)
			link = &(*link)->next_member;
		*link = event->next_member;
	}
	for (link = &fake->events; *link != event;)
		link = &(*link)->next;
	*link = event->next;
	close(fd);
	free(event);
	fake->calls.closes++;
	fake->calls.open_now--;
}

static int open_registers(UNUSED void *self, UNUSED const char *path, UNUSED int flags)
{
	return -ENOENT;
}

struct fake_perf *fake_perf_create(const char *description)
{
	struct fake_perf *fake = calloc(1, sizeof(*fake));
	if (!fake)
		fake_perf_abort("out of memory", "kernel");
	fake->kernel = (struct kernel){
		.self = fake,
		.open_event = open_event,
		.control_event = control_event,
		.read_event = read_event,
		.map_event = map_event,
		.unmap_event = unmap_event,
		.close_event = close_event,
		.open_registers = open_registers,
	};
	fake_perf_describe(fake,
			   "machine vendor=GenuineIntel family=6 model=0x5e cpus=4 packages=1 "
			   "step=1000000000\naccess paranoid=-1");
	fake_perf_describe(fake, description);
	return fake;
}

void fake_perf_destroy(struct fake_perf *fake)
{
	if (!fake)
		return;
	while (fake->events) {
		struct fake_event *event = fake->events;
		fake->events = event->next;
		close(event->fd);
		free(event);
	}
	arena_release(&fake->arena);
	free(fake);
}

const struct kernel *fake_perf_kernel(struct fake_perf *fake)
{
	return &fake->kernel;
}

void fake_perf_log_to(struct fake_perf *fake, FILE *log)
{
	fake->log = log;
}

struct fake_perf_calls fake_perf_calls(const struct fake_perf *fake)
{
	return fake->calls;
}

const struct perf_event_attr *fake_perf_attr(const struct fake_perf *fake, int fd)
{
	const struct fake_event *event = find_event(fake, fd);
	if (!event)
		fake_perf_abort("attribute", "not an open event");
	return &event->attr;
}
