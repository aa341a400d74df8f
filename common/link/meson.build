link_dependencies = [base, protocol_proto, trust_proto, libuv, openssl, lmdb]
link = declare_dependency(dependencies: link_dependencies,
  link_with: static_library('link',
    'address.c', 'channel.c', 'identity.c', 'local.c', 'pairing.c', 'records.c', 'wire.c',
    dependencies: link_dependencies))
