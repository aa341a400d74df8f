if zydis.found() and capstone.found()
  unit_tests += [['instruction', files('test_instruction.c'), code]]
endif
executable('print_plan', 'print_plan.c', dependencies: code)

# Rows of [macro, compiler, source, flags]. The fuzz target's seeds are these too.
prologues = '../../workloads/prologues'
plan_samples = []
plan_sample_paths = []
foreach row : [
  ['X86_64', 'x86_64-linux-gnu-gcc', prologues / 'x86_64.S', []],
  ['X86_64_STRIPPED', 'x86_64-linux-gnu-gcc', prologues / 'x86_64.S', '-s'],
  ['AARCH64', 'aarch64-linux-gnu-gcc', prologues / 'aarch64.S', '-Wl,-z,max-page-size=4096'],
  ['AARCH64_STRIPPED', 'aarch64-linux-gnu-gcc', prologues / 'aarch64.S',
    ['-s', '-Wl,-z,max-page-size=4096']],
  ['NAMES', 'g++', 'sample_names.cc', ['-O2', '-g', '-fPIC']],
]
  compiler = find_program(row[1], required: false)
  if compiler.found()
    plan_samples += custom_target(input: row[2], output: 'lib@0@.elf'.format(row[0].to_lower()),
      command: [compiler, '-shared', '-nostdlib', row[3], '@INPUT@', '-o', '@OUTPUT@'],
      depend_files: prologues / 'macros.h')
    plan_sample_paths += '-DSAMPLE_@0@="@1@"'.format(row[0], plan_samples[-1].full_path())
  endif
endforeach

has_plan_samples = zydis.found() and plan_samples.length() == 5
code_with_samples = declare_dependency(dependencies: code, sources: plan_samples,
  compile_args: plan_sample_paths)
if has_plan_samples
  unit_tests += [
    ['plan', files('test_plan.c'), code_with_samples],
    ['plan_names', files('test_plan_names.c'), code_with_samples],
  ]
endif
