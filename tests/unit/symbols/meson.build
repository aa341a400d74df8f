unit_tests += [
  ['image_cache', files('test_image_cache.c'), symbols],
  ['symbols', files('test_symbols.c'), [symbols, declare_dependency(link_args: '-gz')]],
  ['generated_code', files('test_generated_code.c'), symbols],
  ['names', files('test_names.c'), names],
]

foreach name, has_discarded : {'frame_tables': '0', 'frame_tables_discarded': '1'}
  unit_tests += [[name, files('test_frame_tables.c'), [symbols, declare_dependency(
    compile_args: ['-g', '-fno-asynchronous-unwind-tables', '-fno-unwind-tables',
      '-ffunction-sections', '-DHAS_DISCARDED_FUNCTION=' + has_discarded],
    link_args: '-Wl,--gc-sections')]]]
endforeach
