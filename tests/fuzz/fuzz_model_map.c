/* A tree's mapfile.csv, and the expressions in it. */
#include "base/file.h"
#include "formats/tree.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct cpu_identity identities[] = {
		{ .vendor = VENDOR_INTEL, .id = "GenuineIntel-6-55-7", .name = "cascadelakex" },
		{ .vendor = VENDOR_ARM, .midr = 0x410fd0c0, .id = "0x00000000410fd0c0" },
		{ .name = "big" },
	};
	AUTO_ARENA arena = { 0 };
	AUTO_TEXT text = { 0 };
	struct map map;
	text_add_bytes(&text, (const char *)data, size);
	if (!fuzz_succeeded(text_normalise("map", &text)) || !text.data)
		return 0;
	/* An index stores whole patterns. */
	for (size_t i = 0; i < ARRAY_LENGTH(identities); i++)
		model_pattern_matches(text.data, &identities[i]);
	if (!fuzz_succeeded(map_parse("map", text.data, &arena, &map)))
		return 0;
	for (size_t i = 0; i < map.n_rows; i++) {
		model_pattern_matches(map.rows[i].id, &identities[i % ARRAY_LENGTH(identities)]);
		expression_matches(map.rows[i].id, map.rows[i].path);
	}
	return 0;
}
