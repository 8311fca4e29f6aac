cmocka = dependency('cmocka')
test_includes = include_directories('.')

subdir('fake')
subdir('unit')
subdir('fuzz')
subdir('command')
