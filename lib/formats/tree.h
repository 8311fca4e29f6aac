/* Building a tree's list of models. */
#pragma once

#include "formats/formats.h"

/* What a map says of one file. */
struct file_role {
	const char *core_pmu; /* NULL: CORE_PMU */
	bool experimental;
};

struct model_source {
	const struct file_role *roles; /* one for each file; NULL: the files' names must tell */
	bool skip_other_files;
};

struct tree_builder {
	struct arena *arena;
	struct definition_tree *tree;
	const char *within; /* a path relative to the map, to which models are confined; or "" */
};

/* Appends MODEL, with a copy of SOURCE. */
struct pmuscope_error *tree_add_model(struct tree_builder *builder, struct tree_model model,
				      struct model_source source);
struct pmuscope_error *tree_add_rule(struct tree_builder *builder, struct tree_rule rule);

/* Adds the models of DIRECTORY/mapfile.csv, Intel's or Linux's, whose files are there. */
struct pmuscope_error *tree_add_mapped(struct tree_builder *builder, const char *directory);

enum {
	MAP_LIMIT_MIB = 1,
	MAP_ROW_LIMIT = 4096,
};

/* Absent cells are empty. */
struct map_row {
	const char *id, *path, *type, *core_type, *role;
};

struct map {
	struct map_row *rows;
	size_t n_rows;
};

/* Parses normalised TEXT in place. */
struct pmuscope_error *map_parse(const char *path, char *text, struct arena *arena,
				 struct map *ret);
