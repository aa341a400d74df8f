unit_tests += [
  ['agent_rings', files('test_rings.c'), recorder],
  ['timer_states', files('test_timer_states.c'), recorder],
]
