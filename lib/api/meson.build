library_sources += files(
  'counters.c',
  'encoder.c',
  'names.c',
  'regions.c',
  'regions_write.c',
  'sampler.c',
  'selection.c',
  'slices.c',
)
