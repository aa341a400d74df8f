unit_tests += [
  ['image_cache', files('test_image_cache.c'), symbols],
  ['symbols', files('test_symbols.c'), symbols],
  ['names', files('test_names.c'), names],
]
