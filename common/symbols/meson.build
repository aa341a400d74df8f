symbols_dependencies = [base, capture, libdeflate, libdw, libelf, threads, zlib, zstd, cc.find_library('iberty'),
  dependency('liblzma', include_type: 'system')]
debuginfod = dependency('libdebuginfod', include_type: 'system', required: get_option('debuginfod'))
symbols = declare_dependency(dependencies: symbols_dependencies,
  link_with: static_library('symbols',
    'advice.c', 'debuginfod.c', 'demangle.c', 'image.c', 'image_cache.c', 'kernel_symbols.c',
    'mapped_file.c', 'process_maps.c', 'process_memory.c', 'resolved.c', 'scratch.c', 'symbol_list.c',
    'symbols.c', 'elf/arm_effect.c', 'elf/arm_starts.c', 'elf/debug_file.c', 'elf/declarations.c', 'elf/dwarf_file.c',
    'elf/elf_file.c', 'elf/frame_tables.c', 'elf/function_start.c',
    'elf/inlined_calls.c', 'elf/kept_texts.c', 'elf/line_tables.c', 'elf/packed_sections.c', 'elf/plt.c',
    'elf/source_lines.c', 'elf/symbol_table.c', 'go/module.c', 'go/table.c',
    'jit/generated_code.c', 'jit/jitdump.c',
    c_args: debuginfod.found() ? '-DBT_HAS_DEBUGINFOD' : [],
    dependencies: [symbols_dependencies, debuginfod.partial_dependency(compile_args: true)]))
