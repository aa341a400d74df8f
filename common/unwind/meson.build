unwind = declare_dependency(dependencies: symbols,
  link_with: static_library('unwind',
    'aarch64.c', 'address_space.c', 'arm.c', 'arm_code.c', 'arm_exceptions.c',
    'code_site.c', 'continuation.c', 'detours.c', 'go_rule.c',
    'i386.c', 'moved_text.c', 'plain_steps.c', 'registers.c', 'rule.c', 'search.c', 'sites.c',
    'unwinder.c', 'x86_64.c', 'x86_code.c',
    dependencies: symbols))
