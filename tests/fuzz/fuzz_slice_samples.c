/* Files of address,slice rows, and the solver on whatever they hold. */
#include "fuzz.h"
#include "slice/solve.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_TEXT content = { 0 };
	AUTO_SLICE_SAMPLES samples = { 0 };
	AUTO(slice_map) map = NULL;
	struct solve_summary summary;
	text_add_bytes(&content, (const char *)data, size);
	const char *name = size % 16 ? "rows.csv" : "PADDR_0x200000";
	if (fuzz_succeeded(slice_samples_parse(&samples, name, &content)))
		fuzz_succeeded(slice_solve(&samples, &map, &summary));
	return 0;
}
