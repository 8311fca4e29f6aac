#include "support.h"

#include <string.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/json.h"
#include "base/number.h"

static void numbers_are_whole_and_never_octal(UNUSED void **state)
{
	uint64_t value;
	require(parse_unsigned("011", 0, &value));
	assert_int_equal(value, 11);
	require(parse_unsigned("0XfF", 0, &value));
	assert_int_equal(value, 255);
	require(parse_unsigned("18446744073709551615", 10, &value));
	assert_true(value == UINT64_MAX);
	const char *const wrong[] = { "", "-1", " 1", "1x", "0x", "18446744073709551616" };
	for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++)
		assert_false(parse_unsigned(wrong[i], 0, &value));
}

static void pushed_items_survive_growth(UNUSED void **state)
{
	AUTO_ARENA arena = { 0 };
	size_t *items = NULL, n_items = 0;
	for (size_t i = 0; i < 5000; i++) {
		size_t *added = ARENA_PUSH(&arena, items, n_items);
		require(added);
		*added = i;
	}
	for (size_t i = 0; i < n_items; i++)
		assert_int_equal(items[i], i);
}

static void saved_text_reads_the_same(UNUSED void **state)
{
	static const char utf16[] = "\xff\xfe\x61\0\r\0\n\0\x62\0\r\0\n";
	const char *const forms[] = { "a\nb\n", "a\r\nb\r\n", "a\rb\r", "\xef\xbb\xbf\x61\nb\n" };
	AUTO_TEXT content = { 0 };
	for (size_t i = 0; i < ARRAY_LENGTH(forms); i++) {
		assert_ok(file_read_text(scratch_file("saved", forms[i]), 100, &content));
		assert_string_equal(content.data, "a\nb\n");
	}
	assert_ok(file_replace(scratch_path("saved"), utf16, sizeof(utf16)));
	assert_ok(file_read_text(scratch_path("saved"), 100, &content));
	assert_string_equal(content.data, "a\nb\n");
	assert_fails_with(file_read_text("/dev/zero", MEBIBYTES(1), &content), "limit of 1 MiB");
}

static void json_is_checked_and_repaired(UNUSED void **state)
{
	json_t *parsed;
	char deep[200];
	memset(deep, '[', sizeof(deep));
	assert_fails_with(json_parse_text("f", deep, sizeof(deep), &parsed), "f:1: nested deeper");
	assert_fails_with(json_parse_text("f", "[\n1,]", 5, &parsed), "f:2: not valid JSON");
	AUTO_JSON repaired = json_text("a\xff\xc3\xa9");
	assert_string_equal(json_string_value(repaired), "a\xef\xbf\xbd\xc3\xa9");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_whole_and_never_octal),
		cmocka_unit_test(pushed_items_survive_growth),
		cmocka_unit_test(saved_text_reads_the_same),
		cmocka_unit_test(json_is_checked_and_repaired),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
