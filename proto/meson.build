# Each NAME.proto gives the dependency NAME_proto, and the header "proto/NAME.pb-c.h".
protoc = find_program('protoc-c', 'protoc', native: true)
fs = import('fs')

foreach name : ['capture', 'pprof', 'protocol', 'trust']
  if not fs.exists(name + '.proto')
    continue
  endif
  generated = custom_target(name + '_proto',
    input: name + '.proto',
    output: [name + '.pb-c.c', name + '.pb-c.h'],
    command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'])
  set_variable(name + '_proto', declare_dependency(
    sources: generated[1],
    include_directories: root,
    dependencies: protobuf_c,
    link_with: static_library(name + '_proto', generated, dependencies: protobuf_c)))
endforeach
