cmocka = dependency('cmocka', include_type: 'system')

# Each folder adds rows of [name, sources, dependencies].
unit_tests = []

subdir('base')
subdir('capture')
subdir('symbols')
subdir('code')
subdir('unwind')
subdir('link')
subdir('events')
subdir('agent')
subdir('saving')
subdir('replay')
subdir('store')
subdir('server')
subdir('triggers')
subdir('model')
subdir('timeline')
subdir('formats')

foreach row : unit_tests
  test(row[0], executable('test_' + row[0], row[1], dependencies: [row[2], base, cmocka]),
    timeout: 120)
endforeach
