resp_sources = files()
