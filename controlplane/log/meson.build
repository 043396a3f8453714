log_lib = static_library('log',
  'appender.cpp', 'batch.cpp', 'block_device.cpp', 'data_folder.cpp', 'log_store.cpp', 'page_reader.cpp',
  'recovery.cpp', 'root.cpp', 'sector.cpp', 'segment.cpp', 'segment_supply.cpp', 'slot_index.cpp',
  dependencies: [protocol_dep, isal])
log_dep = declare_dependency(link_with: log_lib, dependencies: protocol_dep)
