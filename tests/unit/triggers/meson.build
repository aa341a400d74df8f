unit_tests += [['chord', files('test_chord.c'), chord]]
