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
