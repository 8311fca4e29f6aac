# Fake hardware, and builds of the whole command on top of it.
fake_sources = files(
)

fake_perf_sources = files('perf_description.c', 'perf_kernel.c', 'perf_root.c', 'perf_schedule.c')
fake_sources += fake_perf_sources
executable('pmuscope-fake-perf', 'perf_main.c', fake_perf_sources,
  include_directories: test_includes,
  dependencies: commands,
)
