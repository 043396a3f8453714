# What a dealer shares with the nodes.
council_lib = static_library('council', 'council.cpp', 'request.cpp', dependencies: [docket_dep, verifiable_dep])
council_dep = declare_dependency(link_with: council_lib, dependencies: [docket_dep, verifiable_dep])
