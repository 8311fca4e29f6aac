/* A bar for each slice, redrawn in place on a terminal. */
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>

#include "scan/view.h"

#define END_LINE "\033[K\n"

enum {
	NARROW_TEXT = 12, /* number, share and mark */
	WIDE_TEXT = 32, /* the count too */
	LEAST_WIDE_BAR = 8,
	LONGEST_BAR = 48,
};

struct grid {
	unsigned columns, bar;
	bool wide, unicode;
	unsigned screen_rows;
};

static bool locale_is_utf8(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };
	for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
		const char *value = getenv(variables[i]);
		if (value && *value)
			return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
	}
	return false;
}

/* As few columns as let every slice be on the screen at once. */
static struct grid fit_grid(const struct scan *scan)
{
	const struct box_layout *layout = scan->layout;
	struct winsize size;
	if (ioctl(scan->out->fd, TIOCGWINSZ, &size) < 0 || !size.ws_row || !size.ws_col)
		size = (struct winsize){ .ws_row = 24, .ws_col = 80 };
	unsigned per_socket =
		(unsigned)(layout->n_boxes + layout->n_sockets - 1) / layout->n_sockets;
	unsigned socket_rows = size.ws_row > 2 ? (size.ws_row - 2u) / layout->n_sockets : 0;
	unsigned rows = socket_rows > 1 ? socket_rows - 1 : 1, width = size.ws_col - 1u;

	struct grid grid = { .columns = per_socket > rows ? (per_socket + rows - 1) / rows : 1,
			     .unicode = locale_is_utf8(),
			     .screen_rows = size.ws_row };
	while (grid.columns > 1 && width / grid.columns <= NARROW_TEXT)
		grid.columns--;
	unsigned cell = grid.columns > 1 ? width / grid.columns : width;
	grid.wide = cell >= WIDE_TEXT + LEAST_WIDE_BAR;
	unsigned text = grid.wide ? WIDE_TEXT : NARROW_TEXT;
	grid.bar = cell > text ? cell - text : 1;
	grid.bar = grid.bar < LONGEST_BAR ? grid.bar : LONGEST_BAR;
	return grid;
}

static void draw_bar(FILE *out, const struct grid *grid, double fraction)
{
	static const char *const eighths[] = { " ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	unsigned left = (unsigned)(fraction * grid->bar * 8 + 0.5);
	for (unsigned i = 0; i < grid->bar; i++) {
		unsigned filled = left < 8 ? left : 8;
		left -= filled;
		if (grid->unicode)
			fputs(eighths[filled], out);
		else
			fputc(filled >= 4 ? '#' : ' ', out);
	}
}

static void draw_cell(const struct scan *scan, const struct grid *grid, const struct spread *spread,
		      unsigned number, uint64_t count)
{
	FILE *out = scan->out->stream;
	const struct palette *palette = scan->out->palette;
	bool hot = spread_is_hot(spread, count);
	fprintf(out, "%3u %s", number, hot ? palette->red : palette->cyan);
	draw_bar(out, grid, spread->most ? (double)count / (double)spread->most : 0);
	fputs(hot ? "" : palette->reset, out);
	if (spread->sum)
		fprintf(out, "%6.1f%%", 100 * (double)count / (double)spread->sum);
	else
		fprintf(out, "%7s", "-");
	char grouped[GROUPED_SIZE];
	if (grid->wide)
		fprintf(out, " %15s %-4s", group_thousands(count, grouped), hot ? "hot" : "");
	else
		fputc(hot ? '*' : ' ', out);
	fputs(hot ? palette->reset : "", out);
}

static void draw_socket(struct scan *scan, const struct grid *grid, const struct spread *spread,
			const uint64_t *counts)
{
	FILE *out = scan->out->stream;
	size_t rows = (spread->n + grid->columns - 1) / grid->columns;
	print_spread(out, scan->layout, spread);
	fputs(!grid->wide && spread_is_hot(spread, spread->most) ? " (* is hot)" END_LINE
								 : END_LINE,
	      out);
	for (size_t row = 0; row < rows; row++) {
		for (size_t i = spread->first + row; i < spread->first + spread->n; i += rows)
			draw_cell(scan, grid, spread, scan->layout->boxes[i].number, counts[i]);
		fputs(END_LINE, out);
	}
	scan->lines_drawn += 1 + (unsigned)rows;
}

static void draw(struct scan *scan, bool totals)
{
	FILE *out = scan->out->stream;
	const uint64_t *counts = totals ? scan->totals : scan->counts;
	struct grid grid = fit_grid(scan);
	/* A frame taller than the screen cannot be reached again, and scrolls away. */
	if (scan->lines_drawn && scan->lines_drawn < grid.screen_rows)
		fprintf(out, "\r\033[%uA", scan->lines_drawn);
	/* A line that wrapped would spoil the count of lines. */
	fprintf(out, "\033[?7l%s", scan->out->palette->bold);
	print_subject(out, scan->layout);
	fputs(scan->out->palette->reset, out);
	if (totals)
		fprintf(out, ": total of %.3f s" END_LINE, (double)scan->time_ns / 1e9);
	else
		fprintf(out, ": sample %" PRIu64 ", %.1f ms" END_LINE, scan->n_samples,
			(double)scan->elapsed_ns / 1e6);
	scan->lines_drawn = 1;
	for (size_t first = 0; first < scan->layout->n_boxes;) {
		struct spread spread = spread_of(scan->layout, counts, first);
		draw_socket(scan, &grid, &spread, counts);
		first += spread.n;
	}
	fputs("\033[?7h\033[J", out);
}

static void draw_sample(struct scan *scan)
{
	draw(scan, false);
}

static void draw_totals(struct scan *scan)
{
	draw(scan, true);
}

const struct view live_view = { .sample = draw_sample, .end = draw_totals };
