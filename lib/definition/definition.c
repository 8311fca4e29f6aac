#include "definition/definition.h"

uint64_t event_definition_term(const struct event_definition *definition, enum term_id id)
{
	for (size_t i = 0; i < definition->n_terms; i++) {
		if (definition->terms[i].id == id)
			return definition->terms[i].value;
	}
	return 0;
}

const char *definition_format_name(enum definition_format format)
{
	static const char *const names[] = {
		[FORMAT_BUILT_IN] = "built-in", [FORMAT_PERFMON] = "perfmon",
		[FORMAT_LINUX] = "linux",	[FORMAT_NANOBENCH] = "nanobench",
		[FORMAT_PERFCTR] = "perfctr",
	};
	return names[format];
}

bool event_common_to_arm_cores(const struct event_definition *definition)
{
	uint64_t code = event_definition_term(definition, TERM_EVENT);
	return code < 0x40 || (code >= 0x4000 && code < 0x4040);
}
