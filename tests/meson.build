catch2 = dependency('catch2', include_type: 'system')
rapidcheck = cpp.find_library('rapidcheck')
# Optimising tests costs more compile time than it saves.
test_options = ['optimization=0']
catch_main = declare_dependency(dependencies: catch2,
  link_with: static_library('catch_main', 'catch_main.cpp', dependencies: catch2, override_options: test_options))

subdir('sim')

# Each folder's meson.build adds its programs: name => {'sources': ..., 'dependencies': ...}.
# One with many files also names its 'precompiled' header.
test_programs = {}
foreach folder : ['base', 'sharing', 'aead', 'protocol', 'layout', 'link', 'ports', 'tls', 'log', 'sidecar', 'config',
  'filter', 'doctor', 'bench', 'line_rate', 'dealer', 'byzantine', 'crdt']
  subdir('unit' / folder)
endforeach
subdir('scenarios')
subdir('simulator')
subdir('fuzz')

foreach name, program : test_programs
  test(name,
    executable('test_' + name, program['sources'], dependencies: [catch_main, program['dependencies']],
      cpp_pch: 'precompiled' in program ? '../precompiled' / program['precompiled'] : [], override_options: test_options),
    timeout: 600)
endforeach
