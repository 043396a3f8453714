exchange_sources = files('booth.cpp', 'exchange.cpp', 'gossip.cpp')
