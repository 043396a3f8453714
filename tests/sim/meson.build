subdir('disk')
