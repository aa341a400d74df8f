store_dependencies = [base, capture, libuv, lmdb, openssl, zlib]
store = declare_dependency(dependencies: store_dependencies,
  link_with: static_library('store',
    'catalog.c', 'entry.c', 'reconciler.c', 'seal.c', 'stalls.c', 'store.c', 'watch.c',
    dependencies: store_dependencies))
