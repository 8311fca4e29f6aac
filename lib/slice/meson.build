library_sources += files(
  'boxes.c',
  'boxes_msr.c',
  'boxes_perf.c',
)
