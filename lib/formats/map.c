/* mapfile.csv: which files are for which CPU. */
#include <string.h>

#include "base/text.h"
#include "formats/tree.h"

enum {
	COLUMNS = 7,
	CELL_LIMIT = 255,
};

/* A spreadsheet may have saved the file with quotes, semicolons or tabs. */
static char *next_cell(char **cursor)
{
	char *cell = *cursor + strspn(*cursor, " ");
	char *close = *cell == '"' ? strchr(cell + 1, '"') : NULL;
	*cursor = close ? close + 1 : cell;
	if (close) {
		*close = '\0';
		cell++;
	}
	strsep(cursor, ",;\t");
	return trim(cell);
}

static bool leaves_tree(const char *path)
{
	return strcmp(path, "..") == 0 || starts_with(path, "../") || strstr(path, "/../") ||
	       ends_with(path, "/..");
}

static struct pmuscope_error *check_row(const char *path, unsigned line, const struct map_row *row)
{
	if (!*row->id || !*row->path)
		return error_in_file(path, line,
				     "expected a CPU id, a version and a file or directory, with "
				     "commas between them");
	if (strlen(row->id) > CELL_LIMIT || strlen(row->path) > CELL_LIMIT)
		return error_in_file(path, line, "a cell is longer than the limit of %d bytes",
				     CELL_LIMIT);
	if (strchr(row->id, ' '))
		return error_in_file(path, line, "the CPU id '%s' has a blank in it", row->id);
	if (leaves_tree(row->path))
		return error_in_file(path, line, "'%s' is outside the tree", row->path);
	return NULL;
}

struct pmuscope_error *map_parse(const char *path, char *text, struct arena *arena, struct map *ret)
{
	*ret = (struct map){ 0 };
	const char *header = strcasestr(text, "Family-model");
	unsigned number = 0;
	for (char *line; (line = next_line(&text));) {
		number++;
		bool in_heading = header && line <= header && !ret->n_rows;
		const char *cells[COLUMNS];
		for (size_t i = 0; i < COLUMNS; i++)
			cells[i] = line ? next_cell(&line) : "";
		bool titles = starts_with_ignoring_case(cells[0], "Family-model");
		if (*cells[0] == '#' || (!*cells[0] && !*cells[2]) || titles ||
		    (in_heading && !*cells[2]))
			continue;
		if (ret->n_rows == MAP_ROW_LIMIT)
			return error_in_file(path, number, "more rows than the limit of %d",
					     MAP_ROW_LIMIT);
		struct map_row *row = ARENA_PUSH(arena, ret->rows, ret->n_rows);
		TRY_ALLOC(row);
		*row = (struct map_row){ .id = cells[0],
					 .path = cells[2] + strspn(cells[2], "/"),
					 .type = cells[3],
					 .core_type = cells[4],
					 .role = cells[6] };
		TRY(check_row(path, number, row));
	}
	return NULL;
}
