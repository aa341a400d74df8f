launch = declare_dependency(dependencies: [base, link],
  link_with: static_library('launch',
    'agent_environment.c', 'child.c', 'ending.c', 'environment.c', 'last_launches.c',
    'program.c', 'service.c',
    dependencies: [base, link]))
