subdir('log')
subdir('disk')
