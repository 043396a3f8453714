station_sources = files('contributor.cpp', 'desk.cpp', 'founding.cpp', 'helper.cpp', 'mender.cpp', 'station.cpp')
