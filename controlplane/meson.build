subdir('log')
# A library of its own, so that a simulation links without liburing.
subdir('disk')
subdir('epochs')
subdir('partition')

controlplane_lib = static_library('controlplane', 'admission.cpp', 'control_plane.cpp', 'gatherer.cpp',
  'page_server.cpp', 'reception.cpp', 'sessions.cpp', epoch_sources, depot_sources,
  dependencies: [link_dep, partition_dep])
controlplane_dep = declare_dependency(link_with: controlplane_lib, dependencies: [link_dep, log_dep, partition_dep])
