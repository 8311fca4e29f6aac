/* Fits XOR masks, which needs no run of neighbouring lines: any scattered samples will do. */
#pragma once

#include "slice/samples.h"

/* *RET is NULL if the samples are not linear, or too few to tell. */
struct pmuscope_error *linear_fit(const struct slice_samples *samples, struct slice_map **ret);
