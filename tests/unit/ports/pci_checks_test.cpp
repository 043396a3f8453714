#include "dataplane/dpdk/pci_checks.hpp"

#include <catch2/catch.hpp>
#include <fstream>

#include "dataplane/dpdk/numa.hpp"
#include "tests/unit/ports/scratch_folder.hpp"

using namespace sherd;
using Catch::Contains;
namespace fs = std::filesystem;

TEST_CASE("pci: addresses are brought to sysfs's form") {
  CHECK(pci_address("3B:00.1") == "0000:3b:00.1");
  CHECK(pci_address("0001:3b:00.0,rxq_cqe_comp_en=0") == "0001:3b:00.0");
  CHECK(pci_device_arguments("3B:00.1") == "0000:3b:00.1");
  CHECK(pci_device_arguments("3B:00.1,Key=A") == "0000:3b:00.1,Key=A");
  for (const char* wrong : {"", "eth0", "0000:3b:00", "0000:3g:00.0", "../../../../"}) {
    CHECK_THROWS_WITH(pci_address(wrong), Contains("is not a PCI address"));
  }
}

TEST_CASE("pci: each fault of the host is told apart") {
  const testing::ScratchFolder sysfs;
  const std::string address = "0000:3b:00.0";
  const fs::path device = sysfs.path / "bus/pci/devices" / address;
  CHECK_THROWS_WITH(require_pci_binding(address, sysfs.path), Contains("no PCI device 0000:3b:00.0"));
  fs::create_directories(device);
  CHECK_THROWS_WITH(require_pci_binding(address, sysfs.path), Contains("bound to no driver"));
  fs::create_symlink("../../drivers/ixgbe", device / "driver");
  CHECK_THROWS_WITH(require_pci_binding(address, sysfs.path),
                    Contains("bound to ixgbe") && Contains("--bind=vfio-pci"));
  fs::remove(device / "driver");
  fs::create_symlink("../../drivers/vfio-pci", device / "driver");
  CHECK_NOTHROW(require_pci_binding(address, sysfs.path));

  const fs::path pages = sysfs.path / "kernel/mm/hugepages/hugepages-2048kB";
  CHECK_THROWS_WITH(require_hugepages(sysfs.path), Contains("vm.nr_hugepages"));
  fs::create_directories(pages);
  std::ofstream(pages / "free_hugepages") << "0\n";
  CHECK_THROWS_WITH(require_hugepages(sysfs.path), Contains("vm.nr_hugepages"));
  std::ofstream(pages / "free_hugepages") << "256\n";
  CHECK_NOTHROW(require_hugepages(sysfs.path, address));

  const fs::path near = sysfs.path / "devices/system/node/node1/hugepages/hugepages-2048kB";
  fs::create_directories(near);
  std::ofstream(device / "numa_node") << "1\n";
  CHECK_THROWS_WITH(require_hugepages(sysfs.path, address), Contains("on NUMA node 1"));
  std::ofstream(near / "free_hugepages") << "256\n";
  CHECK_NOTHROW(require_hugepages(sysfs.path, address));

  const fs::path bond = sysfs.path / "devices/virtual/net/bond0";
  for (const fs::path& folder : {device / "net/ens1", bond}) fs::create_directories(folder);
  fs::create_symlink(bond, device / "net/ens1/upper_bond0");
  CHECK_NOTHROW(require_idle_interfaces(address, sysfs.path, {"eth0"}));
  for (const std::string name : {"ens1", "bond0"}) {
    CHECK_THROWS_WITH(require_idle_interfaces(address, sysfs.path, {"eth0", name}), Contains("flush dev " + name));
  }
}

TEST_CASE("pci: a device that is no NIC, or that VFIO would refuse, is named") {
  const testing::ScratchFolder root;
  const fs::path sysfs = root.path / "sys";
  const std::string address = "0000:3b:00.0";
  const fs::path device = sysfs / "bus/pci/devices" / address;
  const fs::path twin = sysfs / "bus/pci/devices/0000:3b:00.1";
  const fs::path group = sysfs / "kernel/iommu_groups/17";
  for (const fs::path& folder : {device, twin, group / "devices", root.path / "dev/vfio"})
    fs::create_directories(folder);

  std::ofstream(device / "class") << "0x010802\n";
  CHECK_THROWS_WITH(require_network_device(address, sysfs), Contains("not a network device"));
  std::ofstream(device / "class") << "0x020000\n";
  CHECK_NOTHROW(require_network_device(address, sysfs));

  const auto check = [&] { require_vfio_group(address, sysfs, root.path / "dev"); };
  fs::create_symlink("../../drivers/mlx5_core", device / "driver");
  CHECK_NOTHROW(check());
  fs::remove(device / "driver");
  fs::create_symlink("../../drivers/vfio-pci", device / "driver");
  CHECK_THROWS_WITH(check(), Contains("no IOMMU group"));
  fs::create_symlink(group, device / "iommu_group");
  for (const fs::path& member : {device, twin}) fs::create_symlink(member, group / "devices" / member.filename());
  fs::create_symlink("../../drivers/ixgbe", twin / "driver");
  CHECK_THROWS_WITH(check(), Contains("shares IOMMU group 17 with 0000:3b:00.1, which is bound to ixgbe"));
  fs::remove(twin / "driver");
  CHECK_THROWS_WITH(check(), Contains("cannot open") && Contains("vfio/17"));
  std::ofstream(root.path / "dev/vfio" / GENERATE("17", "noiommu-17")) << "";
  CHECK_NOTHROW(check());
}

TEST_CASE("numa: the advice names the device's node") {
  const testing::ScratchFolder sysfs;
  const fs::path node = sysfs.path / "devices/system/node/node1";
  fs::create_directories(node / "hugepages/hugepages-2048kB");
  std::ofstream(node / "hugepages/hugepages-2048kB/nr_hugepages") << "10\n";
  CHECK(hugepage_command((100 << 20) + 1, 1, sysfs.path) ==
        "echo 61 > /sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages");
  CHECK(hugepage_command(100 << 20, -1, sysfs.path) ==
        "echo 50 > /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages");

  std::ofstream(node / "cpulist") << "8-15,20,24-31\n";
  for (const unsigned near : {8, 15, 20, 24, 31}) CHECK(distant_core_warning("the NIC", 1, near, sysfs.path).empty());
  for (const unsigned far : {0, 7, 16, 21, 32}) {
    CHECK_THAT(distant_core_warning("the NIC", 1, far, sysfs.path), Contains("node 1") && Contains("8-15,20,24-31"));
  }
  for (const int unknown : {-1, 2}) CHECK(distant_core_warning("the NIC", unknown, 0, sysfs.path).empty());
}
