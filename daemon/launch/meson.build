launcher_dependencies = [base, launch, libuv, sources]
launcher = declare_dependency(dependencies: launcher_dependencies,
  link_with: static_library('launcher', 'attachable.c', 'desktop_environment.c', 'error_tail.c', 'launcher.c', 'session.c',
    dependencies: launcher_dependencies))
