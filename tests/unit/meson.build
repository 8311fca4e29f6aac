# One cmocka program for each NAME, from test_NAME.c.
unit_tests = [
  'bench_code',
  'bench_statistics',
  'result',
  'statistics',
  'metric',
  'catalog',
  'index',
  'slice_maps',
  'slice_pages',
  'machine',
  'base',
  'formats_json',
  'formats_text',
  'formats_tree',
  'formats_write',
  'msr',
  'plan',
  'count',
  'count_access',
  'plan_properties',
]

support_library = static_library('test-support', 'support.c', 'count_support.c', fake_sources,
  include_directories: test_includes,
  dependencies: [modules, cmocka],
)

foreach name : unit_tests
  program = executable('test_' + name, 'test_' + name + '.c',
    include_directories: test_includes,
    link_with: support_library,
    dependencies: [commands, cmocka],
  )
  test(name, program, workdir: meson.project_source_root(), timeout: 300)
endforeach
