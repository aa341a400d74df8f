names = declare_dependency(dependencies: excerpts,
  link_with: static_library('names', 'code.c', 'helper.c', 'helper_process.c', 'names.c',
    'open_images.c', 'plans.c', dependencies: excerpts))
