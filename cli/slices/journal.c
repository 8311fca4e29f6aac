#include "slices/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>

#include "base/file.h"

static struct pmuscope_error *append(int fd, const char *path, const struct text *rows)
{
	TRY_ALLOC(!rows->failed);
	ssize_t written = write(fd, text_string(rows), rows->length);
	if (written != (ssize_t)rows->length)
		return error_from_errno(written < 0 ? errno : ENOSPC, "cannot write %s", path);
	return NULL;
}

static struct pmuscope_error *resume(int fd, const char *path, const char *heading,
				     struct text *content, struct slice_samples *samples)
{
	size_t length = strcspn(heading, "\n");
	if (!memmem(content->data, content->length, heading, length))
		return error_in_file(path, 0,
				     "does not hold samples of this machine (%.*s); remove it, or "
				     "name another file",
				     (int)length, heading);
	/* A run that was killed may have left half a row, in which 17 would read as 1. */
	const char *last = memrchr(content->data, '\n', content->length);
	content->length = last ? (size_t)(last + 1 - content->data) : 0;
	content->data[content->length] = '\0';
	if (ftruncate(fd, (off_t)content->length) < 0)
		return error_from_errno(errno, "cannot write %s", path);
	return slice_samples_parse(samples, path, content);
}

struct pmuscope_error *sample_journal_open(const char *path, const char *machine,
					   struct slice_samples *samples, int *ret)
{
	AUTO_TEXT content = { 0 };
	AUTO_TEXT heading = { 0 };
	*ret = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
	if (*ret < 0)
		return error_from_errno(errno, "cannot write %s", path);
	if (flock(*ret, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_new(PMUSCOPE_ERROR_BUSY, "another run is writing %s", path);
	text_printf(&heading, "# %s.\naddress,slice\n", machine);
	TRY_ALLOC(!heading.failed);
	TRY(file_read_bytes(path, SAMPLE_FILE_LIMIT, &content));
	return content.length ? resume(*ret, path, heading.data, &content, samples)
			      : append(*ret, path, &heading);
}

struct pmuscope_error *sample_journal_add(int fd, const char *path, const uint64_t *samples,
					  size_t n)
{
	AUTO_TEXT rows = { 0 };
	for (size_t i = 0; i < n; i++)
		text_printf(&rows, "0x%" PRIx64 ",%u\n", sample_line(samples[i]) << LINE_SHIFT,
			    sample_slice(samples[i]));
	return append(fd, path, &rows);
}
