symbols_dependencies = [base, capture, libdw, libelf, zlib, cc.find_library('iberty'),
  dependency('liblzma', include_type: 'system')]
symbols = declare_dependency(dependencies: symbols_dependencies,
  link_with: static_library('symbols',
    'debug_file.c', 'demangle.c', 'elf_file.c', 'frame_tables.c', 'function_start.c', 'image.c', 'image_cache.c',
    'plt.c', 'process_maps.c', 'process_memory.c', 'resolved.c', 'source_lines.c',
    'symbol_list.c', 'symbol_table.c', 'symbolize.c', 'symbols.c',
    dependencies: symbols_dependencies))
