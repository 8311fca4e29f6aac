library_sources += files(
  'backend.c',
  'changes.c',
  'device.c',
  'guard.c',
  'journal.c',
  'names.c',
  'planning.c',
  'recovery.c',
  'settings.c',
  'sites.c',
  'survey.c',
  'table.c',
)
