library_sources += files(
  'compile.c',
  'constants.c',
  'entries.c',
  'evaluate.c',
  'formula.c',
  'meaning.c',
  'names.c',
  'operands.c',
  'scanner.c',
  'select.c',
  'set.c',
  'topdown.c',
)
