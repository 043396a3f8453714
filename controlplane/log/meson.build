log_lib = static_library('log',
  'appender.cpp', 'batch.cpp', 'block_device.cpp', 'compactor.cpp', 'data_folder.cpp', 'frame_scan.cpp',
  'log_facts.cpp', 'log_reader.cpp', 'log_store.cpp', 'page_reader.cpp', 'recovery.cpp', 'replay.cpp', 'root.cpp',
  'scrubber.cpp', 'sector.cpp', 'segment.cpp', 'segment_supply.cpp', 'slot_index.cpp', 'summary.cpp',
  cpp_pch: '../../precompiled/log.hpp',
  dependencies: [protocol_dep, isal])
log_dep = declare_dependency(link_with: log_lib, dependencies: protocol_dep)
