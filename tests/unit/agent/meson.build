unit_tests += [
  ['agent_rings', files('test_rings.c'), recorder],
  ['agent_filter', [files('test_filter.c'), agent_filter_sources], []],
  ['wait_clock', [files('test_wait_clock.c'), agent_clock_sources], []],
  ['timer_states', files('test_timer_states.c'), recorder],
]
