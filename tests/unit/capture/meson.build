unit_tests += [
  ['capture_compact', files('test_compact.c'), capture],
  ['capture_file', files('test_file.c'), capture],
]
