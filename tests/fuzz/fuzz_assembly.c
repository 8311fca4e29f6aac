/* The expansion of `bench`'s assembly text, and the reader of what the assembler makes of it. */
#include <string.h>

#include "bench/object.h"
#include "bench/source.h"
#include "fuzz.h"

/* Errors are traced back by line number, so each statement must have exactly one line. */
static void expand(const struct isa *isa, const char *text)
{
	AUTO_SOURCE source = { .origin = "-asm", .typed = text };
	if (!fuzz_succeeded(source_expand(&source, isa)))
		return;
	size_t lines = 0, length = strlen(source.typed);
	for (size_t i = 0; i < source.expanded.length; i++)
		lines += source.expanded.data[i] == '\n';
	if (lines != source.n_statements + 1)
		abort();
	for (size_t i = 0; i < source.n_statements; i++) {
		if (source.statements[i].start + source.statements[i].length > length)
			abort();
	}
	if (source.n_statements)
		fuzz_succeeded(source_error(&source, source.statements[lines / 2 - 1], "here"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	if (!text)
		return 0;
	expand(&isa_x86_64, text);
	expand(&isa_arm64, text);

	struct object_code code;
	if (fuzz_succeeded(object_read(&isa_x86_64, (const char *)data, size, &code)) &&
	    code.bytes + code.size > (const char *)data + size)
		abort();
	return 0;
}
