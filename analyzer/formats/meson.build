# Files as C strings.
foreach name, file : {'svg_script': 'svg_script.js', 'sqlite_schema': 'sqlite/schema.sql'}
  text = fs.read(file).replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  configure_file(output: name + '.h', configuration: {'BT_' + name.to_upper(): '"' + text + '"'})
endforeach

formats_sources = files(
  'details.c', 'export.c', 'exporter.c', 'foreign.c', 'import.c', 'importer.c', 'markup.c',
  'open.c', 'sink.c', 'source.c', 'subset.c', 'summed.c',
  'parsing/json.c', 'parsing/lines.c', 'parsing/slices.c',
  'csv.c', 'speedscope.c', 'svg.c', 'trail.c',
  'chrome/arguments.c', 'chrome/flows.c',
  'chrome/reader.c', 'chrome/samples.c', 'chrome/trace.c', 'chrome/writer.c',
  'firefox/reader.c', 'firefox/stacks.c', 'firefox/tables.c', 'firefox/writer.c',
  'folded/reader.c', 'folded/writer.c',
  'gmon/fit.c', 'gmon/reader.c', 'gmon/records.c', 'gmon/suggest.c',
  'perf_script/fields.c', 'perf_script/reader.c', 'perf_script/stacks.c',
  'pprof/reader.c', 'pprof/writer.c',
  'sqlite/writer.c',
  'xml/reader.c', 'xml/stream.c', 'xml/vocabulary.c', 'xml/writer.c')
formats_dependencies = [base, capture, model, pprof_proto, symbolize, zlib,
  dependency('expat', include_type: 'system'), dependency('sqlite3', include_type: 'system'),
  dependency('yajl', include_type: 'system')]

subdir('perf')

formats = declare_dependency(dependencies: formats_dependencies,
  link_with: static_library('formats', formats_sources, dependencies: formats_dependencies))

install_data('xml/backtrail.xsd', install_dir: get_option('datadir') / 'backtrail')
