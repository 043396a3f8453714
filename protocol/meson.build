subdir('layout')
subdir('resp')
protocol_lib = static_library('protocol', 'cluster.cpp', 'entry.cpp', 'quorums.cpp', layout_sources, resp_sources,
  dependencies: [base_dep, sharing_dep])
protocol_dep = declare_dependency(link_with: protocol_lib, dependencies: [base_dep, sharing_dep])
