symbolize = declare_dependency(dependencies: excerpts,
  link_with: static_library('symbolize', 'debug_search.c', 'symbolize.c', dependencies: excerpts))
