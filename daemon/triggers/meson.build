chord = declare_dependency(dependencies: base,
  link_with: static_library('chord', 'chord.c', dependencies: base))

triggers_dependencies = [base, chord, launch, libuv, sources]
triggers = declare_dependency(dependencies: triggers_dependencies,
  link_with: static_library('triggers',
    'announcer.c', 'desktop.c', 'listener.c', 'spawn.c', 'triggers.c',
    dependencies: triggers_dependencies))

subdir('helper')
