verifiable_dep = declare_dependency(dependencies: [sharing_dep, sodium])
