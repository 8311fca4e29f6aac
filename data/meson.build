library_sources += files(
  'intel.c',
  'pentium.c',
  'slices.c',
)
