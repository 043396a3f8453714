# What a dealer shares with the nodes.
council_lib = static_library('council', 'council.cpp', 'request.cpp', dependencies: [docket_dep, verifiable_dep])
council_dep = declare_dependency(link_with: council_lib, dependencies: [docket_dep, verifiable_dep])

byzantine_lib = static_library('byzantine',
  'agreement.cpp', 'coin.cpp', 'executor.cpp', 'holdings.cpp', 'inheritance.cpp', 'inspection.cpp', 'ledger.cpp',
  'pool.cpp', 'reading.cpp', 'replay.cpp', 'replica.cpp', 'snapshot.cpp', 'state.cpp', 'state_writes.cpp',
  'succession.cpp', 'surroundings.cpp', 'tidier.cpp', 'transfer.cpp', 'trie.cpp', 'vault.cpp', 'views.cpp', 'watchman.cpp',
  cpp_pch: '../../precompiled/byzantine.hpp',
  dependencies: council_dep)
byzantine_dep = declare_dependency(link_with: byzantine_lib, dependencies: council_dep)
