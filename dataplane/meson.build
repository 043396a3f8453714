dataplane_lib = static_library('dataplane', 'batcher.cpp', 'dataplane.cpp', 'deal_job.cpp', 'dispatcher.cpp',
  'ferry.cpp', dependencies: link_dep)
dataplane_dep = declare_dependency(link_with: dataplane_lib, dependencies: link_dep)

# A library of its own, so that a simulation links without DPDK.
subdir('dpdk')
