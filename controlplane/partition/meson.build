depot_sources = files('counter.cpp', 'depot.cpp', 'depot_eras.cpp', 'landing.cpp', 'mender.cpp', 'mender_help.cpp',
  'resharer.cpp', 'shelves.cpp')
