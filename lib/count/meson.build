library_sources += files(
  'result.c',
  'result_read.c',
  'result_write.c',
)
