unit_tests += [
  ['saving_window', files('test_window.c', 'events.c'), recorder],
  ['saving_spool', files('test_spool.c', 'events.c'), recorder],
]
