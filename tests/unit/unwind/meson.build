unit_tests += [
  ['address_space', files('test_address_space.c'), unwind],
  ['bad_stacks', files('test_bad_stacks.c'), unwind],
]

if host_machine.cpu_family() == 'x86_64'
  # For tests/e2e/test_stacks.py.
  executable('check_guesses', 'check_guesses.c', dependencies: unwind)
  executable('check_arm', 'check_arm.c', dependencies: unwind)

  # This one reads its own live stack, which a sanitizer forbids. Lazy binding takes it through the
  # PLT and the dynamic loader.
  if get_option('b_sanitize') == 'none'
    unit_tests += [['every_instruction', files('test_every_instruction.c', 'awkward_code.c'),
      [unwind, declare_dependency(compile_args: '-O2', link_args: '-Wl,-z,lazy')]]]
  endif
endif

# Also a seed of the fuzz targets.
arm_compiler = find_program('arm-linux-gnueabihf-gcc', required: false)
unwind_with_arm_sample = unwind
if arm_compiler.found()
  arm_sample = custom_target(input: 'arm_frames.S', output: 'libarm_frames.elf',
    command: [arm_compiler, '-shared', '-nostdlib', '-Wl,-Bsymbolic,-e,with_personality',
      '@INPUT@', '-o', '@OUTPUT@'])
  unwind_with_arm_sample = declare_dependency(dependencies: unwind, sources: arm_sample,
    compile_args: '-DSAMPLE_ARM="@0@"'.format(arm_sample.full_path()))
  unit_tests += [['arm_frames', files('test_arm.c'), unwind_with_arm_sample]]
endif
