/* libpmuscope: CPU performance counters by the vendors' own names. */
#ifndef PMUSCOPE_H
#define PMUSCOPE_H

#ifdef __cplusplus
extern "C" {
#endif

#define PMUSCOPE_API __attribute__((visibility("default")))

/* A function that can fail returns NULL on success, or an error that the caller destroys. */
struct pmuscope_error;

enum pmuscope_error_code {
	PMUSCOPE_ERROR_NO_MEMORY = 1,
	PMUSCOPE_ERROR_INVALID = 2, /* a malformed argument, or a misuse of the interface */
	PMUSCOPE_ERROR_UNKNOWN_NAME = 3, /* no such event, metric or model */
	PMUSCOPE_ERROR_BAD_FILE = 4, /* a file's content is wrong */
	PMUSCOPE_ERROR_PERMISSION = 5,
	PMUSCOPE_ERROR_UNSUPPORTED = 6, /* this machine cannot do it */
	PMUSCOPE_ERROR_BUSY = 7, /* someone else holds the counter */
	PMUSCOPE_ERROR_SYSTEM = 8, /* any other failure of a system call */
};

PMUSCOPE_API enum pmuscope_error_code pmuscope_error_code(const struct pmuscope_error *error);

/* The cause and what to do about it. The text lives as long as the error. */
PMUSCOPE_API const char *pmuscope_error_message(const struct pmuscope_error *error);

/* Accepts NULL. */
PMUSCOPE_API void pmuscope_error_destroy(struct pmuscope_error *error);

#ifdef __cplusplus
}
#endif

#endif
