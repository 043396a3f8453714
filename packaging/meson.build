python = find_program('python3')
datadir = get_option('datadir')

# One unit for each kind of data port, with no more rights than that kind needs.
xdp = 'CAP_BPF CAP_PERFMON CAP_NET_ADMIN'
units = {'sherd-node': {'port': 'kernel UDP'}}
if has_bpf
  units += {'sherd-node-filter': {'port': 'kernel UDP behind the XDP filter', 'capabilities': xdp, 'calls': 'bpf'}}
endif
if has_af_xdp
  units += {'sherd-node-af_xdp': {'port': 'af_xdp', 'capabilities': xdp + ' CAP_NET_RAW CAP_IPC_LOCK', 'calls': 'bpf',
    'families': 'AF_XDP AF_PACKET'}}
endif
if libdpdk.found()
  units += {'sherd-node-pci': {'port': 'a NIC of its own', 'devices': 'DeviceAllow=char-vfio rw\nDeviceAllow=/dev/vfio/vfio rw'}}
endif
foreach name, unit : units
  configure_file(input: 'sherd-node.service.in', output: name + '@.service', install_dir: 'lib/systemd/system',
    configuration: {
      'bindir': get_option('prefix') / get_option('bindir'),
      'port': unit['port'],
      'capabilities': unit.get('capabilities', ''),
      'calls': unit.get('calls', ''),
      'families': unit.get('families', ''),
      'devices': unit.get('devices', 'PrivateDevices=yes'),
    })
endforeach
install_data('sysusers.conf', rename: 'sherd.conf', install_dir: 'lib/sysusers.d')
install_data('monitoring/alerts.yml', 'monitoring/dashboard.json', install_dir: datadir / 'sherd')
install_subdir('../docs', install_dir: datadir / 'doc/sherd', strip_directory: true)
install_subdir('../examples', install_dir: datadir / 'doc/sherd')

meson.add_install_script(python, files('manuals.py'), meson.project_build_root(), get_option('mandir'), datadir)
