subdir('layout')
subdir('resp')
protocol_lib = static_library('protocol',
  'acceptor.cpp', 'charter.cpp', 'cluster.cpp', 'election.cpp', 'entry.cpp', 'leader.cpp', 'learner.cpp', 'messages.cpp',
  'milestone.cpp', 'pipeline.cpp', 'quorums.cpp', 'recovery.cpp', 'replica.cpp', 'spares.cpp', layout_sources, resp_sources,
  cpp_pch: '../precompiled/protocol.hpp',
  dependencies: [base_dep, sharing_dep])
protocol_dep = declare_dependency(link_with: protocol_lib, dependencies: [base_dep, sharing_dep])
subdir('partition')
subdir('byzantine')
subdir('crdt')
