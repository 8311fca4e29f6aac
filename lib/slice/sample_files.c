/* Reads McCalpin's pages, and rows of address and slice. */
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "slice/samples.h"

enum {
	NOT_MEASURED = 0xff,
	COLUMN_LIMIT = 16,
};

static bool page_address_in_name(const char *path, uint64_t *ret)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	const char *mark = strcasestr(name, "PADDR_");
	return mark && scan_unsigned(mark + strlen("PADDR_"), 16, ret);
}

static struct pmuscope_error *add_page(struct slice_samples *samples, const char *path,
				       uint64_t address, const struct text *content)
{
	if (content->length != PAGE_LINES)
		return error_in_file(path, 0,
				     "has %zu bytes, but a page's file has %d, one for each line",
				     content->length, PAGE_LINES);
	if (address % (PAGE_LINES << LINE_SHIFT) || address >> ADDRESS_BITS_LIMIT)
		return error_in_file(path, 0,
				     "0x%" PRIx64 " is not the physical address of a 2 MiB page",
				     address);
	for (uint64_t line = 0; line < PAGE_LINES; line++) {
		unsigned char slice = (unsigned char)content->data[line];
		if (slice != NOT_MEASURED)
			TRY(slice_samples_add(samples, address + (line << LINE_SHIFT), slice));
	}
	return NULL;
}

struct row_reader {
	const char *path;
	unsigned line;
	size_t address_column, slice_column;
	bool has_header, has_rows;
	unsigned address_base; /* 16 once an address without 0x has shown a hexadecimal letter */

	char *cells[COLUMN_LIMIT];
	size_t n_cells;
};

/* A row that has a comma, semicolon, tab or bar is split only there; any other, at blanks. */
static void split_cells(struct row_reader *reader, char *row)
{
	row[strcspn(row, "#")] = '\0';
	bool at_blanks = !strpbrk(row, ",;\t|");
	reader->n_cells = 0;
	for (size_t column = 0; row && column < COLUMN_LIMIT;) {
		char *cell = strsep(&row, at_blanks ? " " : ",;\t|");
		cell += strspn(cell, " \"'");
		cell[strcspn(cell, "\"'")] = '\0';
		reader->cells[column] = trim(cell);
		if (*reader->cells[column])
			reader->n_cells = column + 1;
		/* Empty columns at the left are a spreadsheet's margin. */
		column += *reader->cells[column] || (!at_blanks && column);
	}
}

static bool take_header(struct row_reader *reader)
{
	size_t address = SIZE_MAX, slice = SIZE_MAX;
	for (size_t i = reader->n_cells; i--;) {
		const char *cell = reader->cells[i];
		if (strcasestr(cell, "addr"))
			address = i;
		else if (strcasestr(cell, "slice") || strcasestr(cell, "box") ||
			 equal_ignoring_case(cell, "cha"))
			slice = i;
	}
	if (address == SIZE_MAX || slice == SIZE_MAX)
		return false;
	reader->address_column = address;
	reader->slice_column = slice;
	reader->has_header = true;
	return true;
}

static bool looks_like_row(const struct row_reader *reader)
{
	uint64_t number;
	double slice;
	if (reader->n_cells <= reader->address_column)
		return false;
	const char *address = reader->cells[reader->address_column];
	return starts_with_ignoring_case(address, "0x") ||
	       (reader->has_header && *address >= '0' && *address <= '9') ||
	       (reader->n_cells > reader->slice_column && parse_unsigned(address, 16, &number) &&
		parse_double(reader->cells[reader->slice_column], &slice));
}

static struct pmuscope_error *add_row(struct slice_samples *samples, struct row_reader *reader)
{
	if (reader->n_cells <= reader->address_column || reader->n_cells <= reader->slice_column ||
	    (reader->n_cells > 2 && !reader->has_header))
		return error_in_file(reader->path, reader->line,
				     "a row has an address and a slice; any other column needs a "
				     "header that names those two");
	const char *address_cell = reader->cells[reader->address_column];
	const char *slice_cell = reader->cells[reader->slice_column];
	uint64_t address;
	double slice; /* data frames write 3.0 */
	if (!parse_unsigned(address_cell, reader->address_base, &address) ||
	    address >> ADDRESS_BITS_LIMIT)
		return error_in_file(
			reader->path, reader->line,
			"'%.40s' is not a physical address: a whole number below 2^%d, "
			"decimal or with 0x",
			address_cell, ADDRESS_BITS_LIMIT);
	reader->has_rows = true;
	if (equal_ignoring_case(slice_cell, "unknown") || strcmp(slice_cell, "-1") == 0)
		return NULL;
	if (!parse_double(slice_cell, &slice) || !(slice >= 0 && slice < SLICE_LIMIT) ||
	    slice != (unsigned)slice)
		return error_in_file(reader->path, reader->line,
				     "'%.40s' is not a slice: a whole number from 0 to %d",
				     slice_cell, SLICE_LIMIT - 1);
	return slice_samples_add(samples, address, (unsigned)slice);
}

static bool shows_bare_hex(const struct row_reader *reader)
{
	uint64_t number;
	const char *address = reader->cells[reader->address_column];
	return !reader->address_base && looks_like_row(reader) &&
	       !parse_unsigned(address, 0, &number) && parse_unsigned(address, 16, &number);
}

/* Stops early, with ADDRESS_BASE changed, if the addresses turn out to be hexadecimal. */
static struct pmuscope_error *add_rows(struct slice_samples *samples, struct row_reader *reader,
				       const char *content)
{
	AUTO_TEXT row = { 0 };
	for (size_t length; *content; content += length + (content[length] == '\n')) {
		length = strcspn(content, "\n");
		text_clear(&row);
		text_add_bytes(&row, content, length);
		TRY_ALLOC(!row.failed);
		reader->line++;
		if (!length || starts_with(content, "```"))
			continue;
		split_cells(reader, row.data);
		if (!reader->n_cells)
			continue;
		if (!looks_like_row(reader) && (take_header(reader) || !reader->has_rows))
			continue;
		if (shows_bare_hex(reader)) {
			reader->address_base = 16;
			return NULL;
		}
		TRY(add_row(samples, reader));
	}
	if (!reader->has_rows && !reader->has_header)
		return error_in_file(reader->path, 0,
				     "has no row of address and slice, such as 0x12345680,5");
	return NULL;
}

struct pmuscope_error *slice_samples_parse(struct slice_samples *samples, const char *path,
					   struct text *content)
{
	uint64_t address;
	bool named_as_page = page_address_in_name(path, &address);
	bool binary = content->length && memchr(content->data, '\1', content->length);
	if (named_as_page && (binary || content->length == PAGE_LINES || ends_with(path, ".map")))
		return add_page(samples, path, address, content);
	if (binary && content->length == PAGE_LINES)
		return error_in_file(path, 0,
				     "a page's address comes from its file's name; call it "
				     "PADDR_0x<address>.map");
	TRY(text_normalise(path, content));
	size_t n_before = samples->n;
	struct row_reader reader = { .path = path, .slice_column = 1 };
	TRY(add_rows(samples, &reader, content->data));
	if (!reader.address_base)
		return NULL;
	samples->n = n_before;
	reader = (struct row_reader){ .path = path, .slice_column = 1, .address_base = 16 };
	return add_rows(samples, &reader, content->data);
}

struct pmuscope_error *slice_samples_read(struct slice_samples *samples, const char *path)
{
	AUTO_TEXT content = { 0 };
	TRY(file_read_bytes(path, SAMPLE_FILE_LIMIT, &content));
	return slice_samples_parse(samples, path, &content);
}
