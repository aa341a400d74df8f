schema = meson.project_source_root() / 'analyzer/formats/xml/backtrail.xsd'
formats_testing = declare_dependency(dependencies: formats, sources: files('generated.c'),
  compile_args: '-DXML_SCHEMA="@0@"'.format(schema))

unit_tests += [
  ['formats_round_trips', files('test_round_trips.c'), formats_testing],
  ['formats_subset', files('test_subset.c'), formats_testing],
  ['formats_copies', files('test_copies.c'), formats_testing],
  ['formats_damage', files('test_damage.c'), formats_testing],
]
