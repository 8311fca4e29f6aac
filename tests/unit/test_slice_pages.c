/* The real huge pages and physical addresses of this kernel. */
#include "support.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "slice/flush.h"
#include "slice/pages.h"

enum {
	NOBODY = 65534,
	KPAGEFLAGS_HUGE = 17,
	KPAGEFLAGS_THP = 22,
};

static struct huge_pages *pages_or_skip(size_t wanted)
{
	struct huge_pages *pages = NULL;
	struct pmuscope_error *refusal = huge_pages_create(wanted, NULL, &pages);
	if (refusal) {
		print_message("%s\n", pmuscope_error_message(refusal));
		pmuscope_error_destroy(refusal);
		skip();
	}
	require(pages);
	return pages;
}

/* The kernel's table of frames is a second witness: it is indexed by physical address. */
static void the_kernel_knows_each_address_as_a_huge_page(UNUSED void **state)
{
	AUTO(huge_pages) pages = pages_or_skip(8);
	AUTO_CLOSE int frames = open("/proc/kpageflags", O_RDONLY | O_CLOEXEC);
	assert_in_range(pages->n, 1, 8);
	for (size_t i = 0; i < pages->n; i++) {
		uint64_t flags, frame = pages->addresses[i] / (uint64_t)getpagesize();
		assert_int_equal(pages->addresses[i] % HUGE_PAGE_SIZE, 0);
		assert_true(i == 0 || pages->addresses[i] != pages->addresses[i - 1]);
		flush_line(pages->starts[i] + HUGE_PAGE_SIZE - 64, 10);
		assert_ok(huge_pages_check(pages, i));
		if (frames >= 0 && getpagesize() == 4096) {
			assert_int_equal(pread(frames, &flags, 8, (off_t)frame * 8), 8);
			assert_true(flags & (BIT(KPAGEFLAGS_HUGE) | BIT(KPAGEFLAGS_THP)));
		}
	}
	pages->addresses[0] += HUGE_PAGE_SIZE;
	assert_fails_with(huge_pages_check(pages, 0), "moved");
}

static void assert_child_is_refused(bool without_privilege, const char *words)
{
	pid_t child = fork();
	if (child == 0) {
		struct huge_pages *pages;
		if (without_privilege ? geteuid() == 0 && setuid(NOBODY) < 0
				      : prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) < 0)
			_exit(2);
		prctl(PR_SET_DUMPABLE, 1, 0, 0,
		      0); /* so that pagemap opens, and hides its frames */
		struct pmuscope_error *refusal = huge_pages_create(2, NULL, &pages);
		_exit(refusal && strstr(pmuscope_error_message(refusal), words) ? 0 : 1);
	}
	int status = -1;
	waitpid(child, &status, 0);
	assert_int_equal(status, 0);
}

static void an_ordinary_user_is_told_of_the_privilege(UNUSED void **state)
{
	assert_child_is_refused(true, "CAP_SYS_ADMIN");
}

static void small_pages_are_not_taken_for_huge_ones(UNUSED void **state)
{
	struct huge_pages *pages = pages_or_skip(1);
	bool has_reserved_pool = pages->mappings[0].start;
	huge_pages_destroy(pages);
	if (has_reserved_pool)
		skip();
	assert_child_is_refused(false, "no huge pages");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_kernel_knows_each_address_as_a_huge_page),
		cmocka_unit_test(an_ordinary_user_is_told_of_the_privilege),
		cmocka_unit_test(small_pages_are_not_taken_for_huge_ones),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
