capture_dependencies = [base, capture_proto, libdeflate, zstd]
capture = declare_dependency(dependencies: capture_dependencies,
  link_with: static_library('capture',
    'capture.c', 'command_line.c', 'compact.c', 'copier.c', 'index.c', 'info.c', 'kinds.c', 'labels.c',
    'namesakes.c', 'naming.c', 'pieces.c', 'peek.c', 'reader.c',
    'roles.c', 'rows.c', 'scan.c', 'section.c', 'writer.c', 'coding/block.c', 'coding/columns.c',
    'coding/digest_reader.c', 'coding/digest_writer.c',
    dependencies: capture_dependencies))
