unit_tests += [['address_space', files('test_address_space.c'), unwind]]
if host_machine.cpu_family() == 'x86_64'
  # Lazy binding takes the test through the PLT and the dynamic loader.
  unit_tests += [['every_instruction', files('test_every_instruction.c', 'awkward_code.c'),
    [unwind, declare_dependency(link_args: '-Wl,-z,lazy')]]]
  # For tests/e2e/test_stacks.py.
  executable('check_guesses', 'check_guesses.c', dependencies: unwind)
endif
