/* Hardware breakpoints, which count accesses to one address. */
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <string.h>

#include "base/number.h"
#include "event/spelling.h"

static struct pmuscope_error *take_access(char **cursor, uint32_t *ret)
{
	static const char letters[] = "rwx";
	static const uint32_t accesses[] = { HW_BREAKPOINT_R, HW_BREAKPOINT_W, HW_BREAKPOINT_X };
	*ret = HW_BREAKPOINT_RW;
	if (**cursor != ':' || !strspn(*cursor + 1, letters))
		return NULL;
	*ret = 0;
	for (++*cursor; **cursor && strchr(letters, **cursor); ++*cursor)
		*ret |= accesses[strchr(letters, **cursor) - letters];
	if ((*ret & HW_BREAKPOINT_X) && *ret != HW_BREAKPOINT_X)
		return error_new(PMUSCOPE_ERROR_INVALID,
				 "a breakpoint watches either execution (x) or data (r, w)");
	return NULL;
}

struct pmuscope_error *spelling_add_breakpoint(const struct resolver *resolver, char *spelling,
					       char **rest)
{
	uint64_t address, length = 0;
	uint32_t access;
	const char *end = scan_unsigned(spelling, 0, &address);
	if (end && end[0] == '/' && end[1] >= '0' && end[1] <= '9')
		end = scan_unsigned(end + 1, 0, &length);
	if (!end || length > HW_BREAKPOINT_LEN_8)
		return error_new(
			PMUSCOPE_ERROR_INVALID,
			"a breakpoint is mem:ADDRESS[/LENGTH][:rwx], with a length up to 8");
	*rest = spelling + (end - spelling);
	TRY(take_access(rest, &access));
	if (!length) {
		bool x86 = machine_identity(catalog_machine(resolver->list->catalog))->vendor !=
			   VENDOR_ARM;
		length = access == HW_BREAKPOINT_X && x86 ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	}

	struct event *event;
	TRY(resolver_add_on(resolver, "breakpoint", &event));
	event->breakpoint_type = access;
	event->config[1] = address;
	event->config[2] = length;
	event->kernel_name = arena_printf(
		&resolver->list->arena, "mem:0x%" PRIx64 "/%" PRIu64 ":%s%s%s", address, length,
		access & HW_BREAKPOINT_R ? "r" : "", access & HW_BREAKPOINT_W ? "w" : "",
		access & HW_BREAKPOINT_X ? "x" : "");
	TRY_ALLOC(event->kernel_name);
	return NULL;
}
