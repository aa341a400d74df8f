launcher_dependencies = [base, launch, libuv]
launcher = declare_dependency(dependencies: launcher_dependencies,
  link_with: static_library('launcher', 'error_tail.c', 'launcher.c', 'session.c',
    dependencies: launcher_dependencies))
