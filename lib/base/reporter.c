#include "base/reporter.h"

#include "base/text.h"

void report_warning(const struct reporter *reporter, const char *format, ...)
{
	if (!reporter || !reporter->warn)
		return;
	AUTO_TEXT message = { 0 };
	TEXT_ADD_VARIADIC(&message, format);
	reporter->warn(reporter->self, message.failed ? "a warning was lost: out of memory"
						      : text_string(&message));
}

void report_progress(const struct reporter *reporter, const char *task, size_t done, size_t total)
{
	if (reporter && reporter->progress)
		reporter->progress(reporter->self, task, done, total);
}

void report_pending(const struct reporter *reporter, const struct undo *undo)
{
	if (reporter && reporter->pending)
		reporter->pending(reporter->self, undo);
}
