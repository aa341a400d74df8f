annotate_model = declare_dependency(dependencies: [model, excerpts],
  link_with: static_library('annotate_model',
    'annotation.c', 'flow.c', 'listing.c', 'margin.c', 'selector.c', 'sites.c', 'source_file.c',
    dependencies: [model, excerpts]))
