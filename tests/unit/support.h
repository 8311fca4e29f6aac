/* What every unit test includes. Tests run in the root of the checkout. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/* Fails the test with the error's message. Static analysis can see that it does not return. */
__attribute__((noreturn)) void fail_with(const char *message, const char *file, int line);

#define assert_ok(call)                                                                     \
	do {                                                                                \
		struct pmuscope_error *unexpected_ = (call);                                \
		if (unexpected_)                                                            \
			fail_with(pmuscope_error_message(unexpected_), __FILE__, __LINE__); \
	} while (0)

/* assert_true() for a condition that later lines rely on, such as a pointer not being NULL. */
#define require(condition)                                         \
	do {                                                       \
		if (!(condition))                                  \
			fail_with(#condition, __FILE__, __LINE__); \
	} while (0)

/* CALL must fail with a message that contains WORDS. */
#define assert_fails_with(call, words) check_failure(call, words, __FILE__, __LINE__)
void check_failure(struct pmuscope_error *error, const char *words, const char *file, int line);

#define assert_near(actual, expected, tolerance) \
	check_near(actual, expected, tolerance, __FILE__, __LINE__)
void check_near(double actual, double expected, double tolerance, const char *file, int line);

/* These return paths that last until the program ends. */

/* A file of the reference material beside the checkout. Skips the test if it is absent. */
const char *reference_path(const char *relative);

/* A path in a directory that is removed when the program ends. */
const char *scratch_path(const char *relative);

/* Writes that file, and any directories above it. */
const char *scratch_file(const char *relative, const char *content);

/* The next number of the sequence that *STATE, first the seed, determines. */
uint64_t next_random(uint64_t *state);
