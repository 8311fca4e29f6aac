library_sources += files(
  'definition.c',
  'term.c',
)
