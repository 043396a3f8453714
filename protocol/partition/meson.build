# What a dealer shares with the nodes.
docket_lib = static_library('docket', 'docket.cpp', 'record.cpp', dependencies: [protocol_dep, sodium])
docket_dep = declare_dependency(link_with: docket_lib, dependencies: [protocol_dep, sodium])

partition_lib = static_library('partition',
  'catalog.cpp', 'chores.cpp', 'departure.cpp', 'entry.cpp', 'followers.cpp', 'holder.cpp', 'leader.cpp',
  'lobby.cpp', 'reckoner.cpp', 'recovery.cpp', 'replay.cpp', 'replica.cpp', 'state.cpp',
  cpp_pch: '../../precompiled/partition.hpp',
  dependencies: docket_dep)
partition_dep = declare_dependency(link_with: partition_lib, dependencies: docket_dep)
