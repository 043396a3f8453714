# What a dealer shares with the nodes.
docket_lib = static_library('docket', 'docket.cpp', 'record.cpp', dependencies: [protocol_dep, sodium])
docket_dep = declare_dependency(link_with: docket_lib, dependencies: [protocol_dep, sodium])
