test_programs += {'log': {
  'sources': files('crash_test.cpp', 'damage_test.cpp', 'floor_test.cpp', 'folder_device_test.cpp',
    'reader_test.cpp', 'rig.cpp', 'store_test.cpp'),
  'precompiled': 'tests.hpp',
  'dependencies': [disk_dep, sim_disk_dep],
}}
