liburing = dependency('liburing')
disk_lib = static_library('disk', 'folder_device.cpp', 'thread_queue.cpp', 'uring_queue.cpp',
  dependencies: [log_dep, liburing])
disk_dep = declare_dependency(link_with: disk_lib, dependencies: log_dep)
