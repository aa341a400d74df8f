formats_sources = files('import.c', 'open.c', 'source.c', 'trail.c')
formats_dependencies = [base, capture, zlib]

formats = declare_dependency(dependencies: formats_dependencies,
  link_with: static_library('formats', formats_sources, dependencies: formats_dependencies))
