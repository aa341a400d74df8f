perf_records = declare_dependency(dependencies: symbols,
  link_with: static_library('perf_records', 'records.c', dependencies: symbols))
