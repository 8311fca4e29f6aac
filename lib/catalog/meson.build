library_sources += files(
  'built_in.c',
  'catalog.c',
)
