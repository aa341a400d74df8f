replay = declare_dependency(dependencies: recorder,
  link_with: static_library('replay', 'fake_agent.c', 'fake_machine.c', 'fake_perf.c', 'fake_proc.c',
    'replay.c', dependencies: [recorder, cmocka]))

unit_tests += [
  ['replay_agent', files('test_agent.c'), replay],
  ['gpu_clock', files('test_gpu_clock.c'), recorder],
  ['replay_gpu_spans', files('test_gpu_spans.c'), replay],
  ['replay_gpu_usage', files('test_gpu_usage.c'), replay],
  ['replay_lifecycle', files('test_lifecycle.c'), replay],
  ['replay_events', files('test_events.c'), replay],
  ['replay_live', files('test_live.c'), [replay, model]],
  ['replay_loops', files('test_loops.c'), replay],
  ['replay_pace', files('test_pace.c'), replay],
  ['replay_perf', files('test_perf.c'), replay],
  ['replay_ring', files('test_ring.c'), replay],
  ['replay_stalls', files('test_stalls.c'), declare_dependency(dependencies: replay,
    link_args: ['-Wl,--wrap=bt_new_file_init,--wrap=bt_new_file_commit',
      '-Wl,--wrap=bt_open_regular_file,--wrap=dwarf_getcfi_elf'])],
  ['replay_tasks', files('test_tasks.c'), replay],
  ['replay_waits', files('test_waits.c'), replay],
  ['sensors', files('test_sensors.c'), recorder],
]
