subdir('log')
# A library of its own, so that a simulation links without liburing.
subdir('disk')
subdir('epochs')
subdir('partition')
subdir('byzantine')
subdir('crdt')

controlplane_lib = static_library('controlplane', 'admission.cpp', 'control_plane.cpp', 'gatherer.cpp',
  'journal_reader.cpp', 'lane.cpp', 'lanes.cpp', 'link_agreement.cpp', 'mesh.cpp', 'page_server.cpp', 'reception.cpp',
  'scribe.cpp', 'sessions.cpp', epoch_sources, depot_sources, station_sources, exchange_sources,
  cpp_pch: '../precompiled/controlplane.hpp',
  dependencies: [link_dep, partition_dep, byzantine_dep, crdt_dep])
controlplane_dep = declare_dependency(link_with: controlplane_lib, dependencies: [link_dep, log_dep, partition_dep, byzantine_dep, crdt_dep])
