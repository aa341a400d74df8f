unit_tests += [['capture_file', files('test_file.c'), capture]]
