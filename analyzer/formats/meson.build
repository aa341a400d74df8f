# The flame graph's script, as a C string.
svg_script = fs.read('svg_script.js').replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
configure_file(output: 'svg_script.h', configuration: {'BT_SVG_SCRIPT': '"' + svg_script + '"'})

formats_sources = files(
  'details.c', 'export.c', 'import.c', 'importer.c', 'markup.c', 'open.c', 'sink.c', 'source.c',
  'subset.c', 'summed.c',
  'csv.c', 'svg.c', 'trail.c',
  'chrome/json.c', 'chrome/reader.c', 'chrome/samples.c', 'chrome/slices.c', 'chrome/trace.c',
  'chrome/writer.c',
  'folded/reader.c', 'folded/writer.c',
  'gmon/fit.c', 'gmon/reader.c', 'gmon/records.c', 'gmon/suggest.c',
  'pprof/reader.c', 'pprof/writer.c',
  'xml/reader.c', 'xml/stream.c', 'xml/vocabulary.c', 'xml/writer.c')
formats_dependencies = [base, capture, model, pprof_proto, symbols, zlib,
  dependency('expat', include_type: 'system'), dependency('yajl', include_type: 'system')]

subdir('perf')

formats = declare_dependency(dependencies: formats_dependencies,
  link_with: static_library('formats', formats_sources, dependencies: formats_dependencies))

install_data('xml/backtrail.xsd', install_dir: get_option('datadir') / 'backtrail')
