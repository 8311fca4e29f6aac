/* The initialised structures of a C file, read as data. Nothing is compiled or included. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum c_kind {
	C_LIST, /* { ... } */
	C_STRING,
	C_NUMBER,
	C_NAME, /* the last identifier of anything else: NULL, &name, UM(name) */
};

struct c_value {
	enum c_kind kind;
	unsigned line;
	const char *member; /* after a dot, or NULL */
	const char *text;
	uint64_t number;
	struct c_value *items;
	size_t n_items;
};

/* struct TYPE NAME = VALUE; or an array of them. */
struct c_variable {
	const char *type;
	const char *name;
	struct c_value value;
};

struct c_file {
	struct c_variable *variables;
	size_t n_variables;
};

/* Keeps the variables whose structure's name starts with TYPE_PREFIX. */
struct pmuscope_error *c_data_parse(const char *path, const char *text, const char *type_prefix,
				    struct arena *arena, struct c_file *ret);

/* The member called NAME, which is at POSITION where the list has no names; or NULL. */
const struct c_value *c_member(const struct c_value *list, const char *name, size_t position);
