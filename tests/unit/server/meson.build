unit_tests += [['journal', files('test_journal.c'), server]]
