/* What the fuzz targets share. */
#pragma once

#include "base/error.h"

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file in memory that holds these bytes until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);

/* Consumes ERROR and aborts if its message is empty. True if there was no error. */
bool fuzz_succeeded(struct pmuscope_error *error);
