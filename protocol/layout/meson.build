layout_sources = files('plan.cpp', 'safety.cpp')
