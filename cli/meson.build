command_sources = files(
  'catalog/import.c',
  'catalog/status.c',
  'catalog/update.c',
  'decode.c',
  'child.c',
  'destination.c',
  'dispatch.c',
  'doctor/doctor.c',
  'doctor/examine.c',
  'doctor/print.c',
  'doctor/settings.c',
  'encode.c',
  'event_details.c',
  'fatal_signals.c',
  'help.c',
  'list.c',
  'list_metrics.c',
  'listing.c',
  'options.c',
  'output.c',
  'plan/command.c',
  'plan/data.c',
  'plan/text.c',
  'prometheus.c',
  'search.c',
  'topdown_tree.c',
  'workspace.c',
)

# A library of its own, so that tests can put fake hardware under the whole command.
commands_library = static_library('pmuscope-commands', command_sources, dependencies: modules)
commands = declare_dependency(
  link_with: commands_library,
  include_directories: include_directories('.'),
  dependencies: modules,
)
