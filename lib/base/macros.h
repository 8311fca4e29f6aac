/* Scope cleanup and the few macros that every module uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (UINT64_C(1) << (n))
#define PRINTF_LIKE(format_at, arguments_at) \
	__attribute__((format(printf, format_at, arguments_at)))
#define MUST_CHECK __attribute__((warn_unused_result))
#define UNUSED __attribute__((unused))

/* Runs FUNCTION(&variable) when the variable leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function), unused))

/* `AUTO(plan) plan = NULL;` declares a pointer that plan_destroy() releases at scope's end. */
#define AUTO(type) CLEANUP(type##_destroy_indirect) struct type *
#define DEFINE_AUTO(type)                                               \
	static inline void type##_destroy_indirect(struct type **auto_) \
	{                                                               \
		type##_destroy(*auto_);                                 \
	}

/* Moves a pointer out of a variable that has a cleanup. */
#define TAKE(pointer)                                   \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}
#define AUTO_FREE CLEANUP(free_indirect)

static inline void close_indirect(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}
#define AUTO_CLOSE CLEANUP(close_indirect)

/* The low WIDTH bits, for WIDTH from 0 to 64. */
static inline uint64_t low_bits(unsigned width)
{
	return width >= 64 ? UINT64_MAX : BIT(width) - 1;
}
