model_dependencies = [capture, libm]
model = declare_dependency(dependencies: model_dependencies,
  link_with: static_library('model',
    'call_graph.c', 'callers.c', 'columns.c', 'costs.c', 'overview.c', 'profile.c',
    'matching.c', 'runtimes.c', 'selection.c', 'spread.c', 'tree.c', 'unnamed.c', 'walk.c', 'warnings.c',
    'diff/changes.c', 'diff/noise.c', 'diff/percentile.c', 'diff/rows.c',
    'hitches/blame.c', 'hitches/evidence.c', 'hitches/ledger.c', 'hitches/own_code.c',
    'hitches/search.c', 'hitches/verdict.c', 'hitches/witnesses.c', 'hitches/wording.c',
    'hitches/episodes.c', 'hitches/facts.c', 'hitches/groups.c', 'hitches/kinds.c',
    'hitches/site.c', 'hitches/traces.c',
    'hitches/chain.c', 'hitches/chain_inference.c', 'hitches/chain_waits.c',
    'hitches/chain_words.c',
    dependencies: model_dependencies))

subdir('timeline')
