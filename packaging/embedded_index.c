/*
 * Puts the index inside the static binary, so that one file is all that a server needs. The
 * linker's
 * --wrap sends the catalogue's calls here.
 */
#include "catalog/index.h"
#include "catalog/locate.h"

#ifdef EMBEDDED_INDEX
#define INCLUDE_INDEX ".incbin \"" EMBEDDED_INDEX "\"\n"
#else
#define INCLUDE_INDEX ""
#endif

__asm__(".section .rodata\n.balign 64\nembedded_start:\n" INCLUDE_INDEX "embedded_end:\n.previous");
extern const char embedded_start[], embedded_end[];

static const char embedded_name[] = "(inside this program)";

__typeof__(locate_indexes) __real_locate_indexes, __wrap_locate_indexes;
__typeof__(index_open) __real_index_open, __wrap_index_open;

struct pmuscope_error *__wrap_locate_indexes(struct arena *arena, struct index_paths *ret)
{
	TRY(__real_locate_indexes(arena, ret));
	if ((uintptr_t)embedded_end != (uintptr_t)embedded_start)
		ret->program = embedded_name;
	return NULL;
}

struct pmuscope_error *__wrap_index_open(const char *path, struct arena *arena, struct index *ret)
{
	if (path != embedded_name)
		return __real_index_open(path, arena, ret);
	return index_from_bytes(path, embedded_start,
				(uintptr_t)embedded_end - (uintptr_t)embedded_start, arena, ret);
}
