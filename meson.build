project('pmuscope', 'c',
  version: '1.0.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DPMUSCOPE_VERSION_TEXT="@0@"'.format(meson.project_version()),
  '-fno-math-errno',
  '-Wformat=2',
  '-Wmissing-prototypes',
  '-Wpointer-arith',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wundef',
  '-Wvla',
  '-Wwrite-strings',
  language: 'c',
)

jansson = dependency('jansson', version: '>= 2.11')
libm = cc.find_library('m', required: false)
library_dependencies = [jansson, libm, dependency('threads')]

library_sources = []
subdir('lib')
subdir('data')
library_includes = include_directories('include', 'lib')

# The command and the tests link the modules directly; only include/ is installed.
modules_library = static_library('pmuscope-modules', library_sources,
  include_directories: library_includes,
  dependencies: library_dependencies,
  gnu_symbol_visibility: 'hidden',
)
modules = declare_dependency(
  link_with: modules_library,
  include_directories: library_includes,
  dependencies: library_dependencies,
)

subdir('cli')
pmuscope = executable('pmuscope', 'cli/main.c', dependencies: commands, install: true)

subdir('packaging')
subdir('benchmarks')

if get_option('tests')
  subdir('tests')
endif
if get_option('guest')
  subdir('tests/guest')
endif
