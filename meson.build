project('backtrail', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
root = include_directories('.')

# Programs find the agent by its path from their own folder, so an installation can be moved.
private_library_folder = get_option('libdir') / 'backtrail'
up_from_bindir = []
foreach _ : get_option('bindir').split('/')
  up_from_bindir += '..'
endforeach

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DBT_VERSION="@0@"'.format(meson.project_version()),
  '-DBT_PRIVATE_LIBRARY_FOLDER="@0@"'.format('/'.join(up_from_bindir) / private_library_folder),
  cc.get_supported_arguments(
    '-Wconversion', '-Wformat=2', '-Wimplicit-fallthrough', '-Wmissing-prototypes', '-Wshadow',
    '-Wstrict-prototypes', '-Wundef', '-Wvla', '-fstack-protector-strong'),
  language: 'c')

if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

libm = cc.find_library('m')
threads = dependency('threads')
libdeflate = dependency('libdeflate', include_type: 'system')
libdw = dependency('libdw', include_type: 'system')
libelf = dependency('libelf', include_type: 'system')
libuv = dependency('libuv', include_type: 'system')
lmdb = dependency('lmdb', include_type: 'system')
openssl = dependency('openssl', version: '>= 3.0', include_type: 'system')
protobuf_c = dependency('libprotobuf-c', include_type: 'system')
zlib = dependency('zlib', include_type: 'system')
zstd = dependency('libzstd', include_type: 'system')

# Without these, a build has no --time within a binary, no disassembly, and fewer names for --event.
zydis = cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h', required: get_option('decoders'))
capstone = dependency('capstone', include_type: 'system', required: get_option('decoders'))
libpfm = cc.find_library('pfm', has_headers: 'perfmon/pfmlib.h', required: get_option('libpfm'))

subdir('proto')

subdir('common/base')
subdir('common/capture')
subdir('common/symbols')
subdir('common/code')
subdir('common/excerpts')
subdir('common/symbolize')
subdir('common/unwind')
subdir('common/perf')
subdir('common/link')
subdir('common/launch')

subdir('daemon/agent')
subdir('daemon/names')
subdir('daemon/store')
subdir('daemon/sources')
subdir('daemon/recorder')
subdir('daemon/triggers')
subdir('daemon/launch')
subdir('daemon/server')
subdir('daemon')

subdir('analyzer/model')
subdir('analyzer/formats')
subdir('analyzer/client')
subdir('analyzer/cli')
subdir('analyzer/gui')

subdir('docs/examples')
subdir('packaging')

if get_option('tests')
  subdir('tests/unit')
  subdir('tests/fuzz')
  subdir('tests/bench')
endif
