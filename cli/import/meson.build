import_lib = static_library('import', 'copier.cpp', 'import.cpp', 'source.cpp', 'target.cpp',
  dependencies: [cli_dep, client_dep])
import_dep = declare_dependency(link_with: import_lib, dependencies: [bench_dep, client_dep])
