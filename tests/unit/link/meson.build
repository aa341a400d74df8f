unit_tests += [
  ['link_text', files('test_text.c'), link],
  ['link_appender', files('test_appender.c'), client],
  ['link_client', files('test_client.c'), client],
  ['link_live_history', files('test_live_history.c'), client],
]
