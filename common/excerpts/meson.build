excerpts = declare_dependency(dependencies: code,
  link_with: static_library('excerpts', 'cutting.c', 'excerpt.c', 'heat.c', 'notes.c', 'window.c',
    dependencies: code))
