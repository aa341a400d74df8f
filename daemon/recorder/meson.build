recorder_files = files(
  'assembly.c', 'chunk.c', 'drain.c', 'held_values.c', 'lifecycle.c', 'recorder.c',
  'recording.c', 'ring.c', 'samples.c', 'saver.c', 'spool.c', 'states.c',
  'counters_feed.c', 'machine_feed.c', 'perf_feed.c', 'perf_sampler.c', 'rivals_feed.c',
  'waits_feed.c',
  'agent_feed.c', 'agent_marks.c', 'agent_session.c', 'agent_triggers.c', 'agent_zones.c',
  'timer_limits.c', 'timer_sampler.c', 'timer_states.c')

recorder_dependencies = [capture, launch, libuv, names, sources, store, unwind]
recorder = declare_dependency(dependencies: recorder_dependencies,
  link_with: static_library('recorder', recorder_files, dependencies: recorder_dependencies))
