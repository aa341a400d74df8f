recorder_files = files(
  'drain.c', 'endings.c', 'feeds.c', 'jobs.c', 'lifecycle.c', 'recorder.c',
  'agent/agent_feed.c', 'agent/agent_loops.c', 'agent/agent_marks.c', 'agent/agent_session.c', 'agent/agent_tallies.c',
  'agent/agent_triggers.c', 'agent/agent_waits.c', 'agent/agent_zones.c',
  'agent/agent_offers.c', 'agent/agent_streams.c', 'agent/agent_zone_runs.c',
  'agent/agent_async.c', 'agent/agent_tasks.c', 'agent/agent_values.c',
  'feeds/awaited.c', 'feeds/gpu_meter.c', 'feeds/gpu_usage_feed.c',
  'feeds/counters_feed.c', 'feeds/machine_feed.c', 'feeds/rivals_feed.c', 'feeds/sensors.c',
  'feeds/commands_feed.c', 'feeds/waits_feed.c',
  'agent/agent_gpu.c', 'gpu/clock.c', 'gpu/queue.c', 'gpu/spans.c',
  'live/judge.c', 'live/reporter.c', 'live/tap.c', 'live/tapping.c',
  'ring/chunk.c', 'ring/held_values.c', 'ring/map_sizes.c', 'ring/ring.c',
  'samplers/perf/attachment.c', 'samplers/perf/metrics.c', 'samplers/perf/perf_feed.c', 'samplers/perf/perf_sampler.c',
  'samplers/perf/perf_pace.c', 'samplers/perf/perf_records.c',
  'samplers/timer/static_programs.c',
  'samplers/timer/timer_ledger.c', 'samplers/timer/timer_limits.c',
  'samplers/timer/timer_mappings.c', 'samplers/timer/timer_records.c',
  'samplers/timer/timer_sampler.c',
  'samplers/timer/timer_silence.c', 'samplers/timer/timer_states.c',
  'saving/addresses.c', 'saving/assembly.c', 'saving/hot_code.c', 'saving/late_names.c',
  'saving/saver.c', 'saving/spool.c',
  'timing/exchanges.c', 'timing/findings.c', 'timing/numbers.c', 'timing/planner.c',
  'timing/timing.c', 'timing/watched_calls.c',
  'tracking/commands.c', 'tracking/recording.c', 'tracking/samples.c', 'tracking/start.c',
  'tracking/states.c')

recorder_dependencies = [capture, launch, libuv, names, sources, store, unwind]
recorder = declare_dependency(dependencies: recorder_dependencies,
  link_with: static_library('recorder', recorder_files, dependencies: recorder_dependencies))
