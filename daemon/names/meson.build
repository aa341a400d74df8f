names = declare_dependency(dependencies: symbols,
  link_with: static_library('names', 'helper.c', 'helper_process.c', 'names.c',
    dependencies: symbols))
