/* Reading a subcommand's options. */
#pragma once

#include "command.h"

/* An error that ends the program with the status for bad usage. */
#define usage_error(...) error_new(PMUSCOPE_ERROR_INVALID, __VA_ARGS__)

/* VALUE is NULL for a flag, or "no" where the command lets one be taken back. */
typedef struct pmuscope_error *option_handler(void *self, const struct option_spec *option,
					      const char *value);

/* The words that are not options. */
struct operands {
	char **words; /* ends with NULL */
	int n;
};

/* Calls HANDLE for each option, in order. Answers -h and --help itself, and then exits. */
struct pmuscope_error *options_parse(const struct cli *cli, int argc, char **argv,
				     option_handler *handle, void *self, struct operands *ret);

/* VALUE as a whole number from LEAST to MOST, or an error that names the option. */
struct pmuscope_error *option_number(const struct option_spec *option, const char *value,
				     uint64_t least, uint64_t most, uint64_t *ret);
