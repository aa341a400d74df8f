samples = []
sample_paths = []
foreach name, flags : {
  'SAMPLE_PROGRAM': ['-g0'],
  'SAMPLE_WITH_DEBUG_FRAME': ['-g1', '-fno-asynchronous-unwind-tables'],
  'SAMPLE_WITH_ZSTD': ['-g1'],
}
  samples += executable(name.to_lower(), '../workloads/gprof_calls.c',
    include_directories: root, c_args: [flags, '-fno-sanitize=all'],
    link_args: ['-fuse-ld=bfd', name == 'SAMPLE_WITH_ZSTD' ? '-Wl,--compress-debug-sections=zstd' : []],
    override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=2'])
  sample_paths += '-D@0@="@1@"'.format(name, samples[-1].full_path())
endforeach

fuzz_base = declare_dependency(dependencies: [base, zlib], compile_args: sample_paths,
  link_with: static_library('fuzz_target', 'target.c', dependencies: [base, zlib]))
fuzz_files = declare_dependency(dependencies: [annotate_model, formats, timeline_model],
  link_with: static_library('fuzz_captures', 'captures.c',
    dependencies: [annotate_model, formats, timeline_model]))

# Rows of [name, sources, dependency].
fuzz_targets = [
  # With a reader of its own, for which a small file is already one whose index must be trusted,
  # and that its window must slide over.
  ['capture', files('capture.c', '../../common/capture/reader.c'),
    declare_dependency(dependencies: fuzz_files,
      compile_args: ['-DMOST_EVENTS_CHECKED_AT_ONCE=30', '-DWINDOW_SIZE=100U'])],
  ['gmon', 'gmon.c', fuzz_files],
  ['perf', 'perf.c', fuzz_files],
  ['unwinder', ['unwinder.c', 'foreign.c'], unwind_with_arm_sample],
  ['elf', ['elf.c', 'foreign.c'], [excerpts, unwind_with_arm_sample]],
  ['go_table', 'go_table.c', unwind],
  ['seccomp', ['seccomp.c', agent_filter_sources], []],
  ['jit_map', 'jit_map.c', symbols],
  ['drm_client', 'drm_client.c', sources],
  ['event_name', 'event_name.c', sources],
  ['settings', 'settings.c', [chord, link]],
  ['agent', 'agent.c',
    declare_dependency(dependencies: recorder, link_args: '-Wl,--wrap=clock_gettime')],
  ['exchange', 'exchange.c',
    declare_dependency(dependencies: recorder, link_args: '-Wl,--wrap=bt_planner_plan')],
  ['protocol', ['protocol.c', 'messages.c', 'stand_ins.c', server_request_files],
    declare_dependency(dependencies: [launch, link, store],
      link_args: ['-Wl,--wrap=bt_identity_of_peer,--wrap=bt_trust_grant_of',
        '-Wl,--wrap=bt_store_delete,--wrap=bt_store_note'])],
  ['replies', ['replies.c', 'messages.c', 'playback.c'],
    declare_dependency(dependencies: cli, link_args: ['-Wl,--wrap=connect,--wrap=sleep',
      '-Wl,--wrap=bt_identity_for_network,--wrap=bt_identity_of_peer,--wrap=bt_code_prove'])],
]
if has_plan_samples
  fuzz_targets += [['plan', 'plan.c', code_with_samples]]
endif
foreach format : ['xml', 'chrome', 'pprof', 'folded', 'firefox', 'speedscope', 'perf_script']
  fuzz_targets += [[format, 'imported.c', declare_dependency(dependencies: fuzz_files,
    compile_args: ['-DFORMAT="@0@"'.format(format), '-DIMPORTER=bt_@0@_importer'.format(format)])]]
endforeach

fuzzers = []
foreach row : fuzz_targets
  if get_option('fuzzers')
    fuzzers += executable('fuzz_' + row[0], 'libfuzzer.c', row[1],
      dependencies: [fuzz_base, row[2]], link_args: '-fsanitize=fuzzer')
  else
    test('findings_' + row[0],
      executable('replay_' + row[0], 'replay.c', row[1], dependencies: [fuzz_base, row[2]]),
      args: meson.current_source_dir() / 'findings' / row[0] + '-*',
      depends: samples, timeout: 120)
  endif
endforeach
alias_target('fuzzers', samples, fuzzers)
