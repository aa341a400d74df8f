sample_program = executable('sample', '../workloads/gprof_calls.c',
  include_directories: root, c_args: ['-g0', '-fno-sanitize=all'],
  override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=2'])

fuzz_base = declare_dependency(dependencies: [base, zlib],
  compile_args: '-DSAMPLE_PROGRAM="@0@"'.format(sample_program.full_path()),
  link_with: static_library('fuzz_target', 'target.c', dependencies: [base, zlib]))
fuzz_files = declare_dependency(dependencies: [formats, timeline_model],
  link_with: static_library('fuzz_captures', 'captures.c', dependencies: [formats, timeline_model]))

# Rows of [name, sources, dependency].
fuzz_targets = [
  # With a reader of its own, for which a small file is already one whose index must be trusted.
  ['capture', files('capture.c', '../../common/capture/reader.c'),
    declare_dependency(dependencies: fuzz_files, compile_args: '-DMOST_EVENTS_CHECKED_AT_ONCE=30')],
  ['gmon', 'gmon.c', fuzz_files],
  ['perf', 'perf.c', fuzz_files],
  ['unwinder', 'unwinder.c', unwind],
  ['elf', 'elf.c', unwind],
  ['settings', 'settings.c', [chord, link]],
  ['agent', 'agent.c',
    declare_dependency(dependencies: recorder, link_args: '-Wl,--wrap=clock_gettime')],
  ['protocol', ['protocol.c', 'stand_ins.c', server_request_files],
    declare_dependency(dependencies: [launch, link, store],
      link_args: '-Wl,--wrap=bt_identity_of_peer,--wrap=bt_trust_grant_of,--wrap=bt_store_delete')],
]
foreach format : ['xml', 'chrome', 'pprof', 'folded']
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
      depends: sample_program, timeout: 120)
  endif
endforeach
alias_target('fuzzers', sample_program, fuzzers)
