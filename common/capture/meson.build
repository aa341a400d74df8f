capture_dependencies = [base, capture_proto, libdeflate, zstd]
capture = declare_dependency(dependencies: capture_dependencies,
  link_with: static_library('capture',
    'block.c', 'capture.c', 'columns.c', 'copier.c', 'digest_reader.c', 'digest_writer.c', 'info.c',
    'kinds.c', 'labels.c', 'naming.c', 'peek.c', 'reader.c', 'roles.c', 'rows.c', 'scan.c',
    'section.c', 'writer.c',
    dependencies: capture_dependencies))
