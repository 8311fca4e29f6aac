library_sources += files(
  'nearest.c',
)
