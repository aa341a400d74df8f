fake_kernel = declare_dependency(dependencies: recorder, sources: files('fake_kernel.c'),
  link_args: ['-Wl,--wrap=bt_cpus_list_online,--wrap=bt_perf_rings_init',
    '-Wl,--wrap=bt_perf_event_init,--wrap=bt_perf_event_follow,--wrap=bt_perf_event_totals',
    '-Wl,--wrap=bt_proc_list_family,--wrap=bt_proc_list_threads,--wrap=bt_proc_read_status'])

unit_tests += [
  ['perf_feed', files('test_feed.c'), fake_kernel],
  ['sensors', files('test_sensors.c'), recorder],
]
