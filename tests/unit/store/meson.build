unit_tests += [
  ['store', files('test_store.c', 'fixture.c'), store],
  ['store_catalog', files('test_catalog.c', 'fixture.c'), store],
  ['store_faults', files('test_faults.c', 'fixture.c'), store],
  ['store_stalls', files('test_stalls.c'), store],
]
