unit_tests += [['event_names', files('test_names.c'), sources]]
