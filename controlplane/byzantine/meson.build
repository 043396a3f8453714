station_sources = files('founding.cpp')
