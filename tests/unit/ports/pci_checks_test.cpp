#include "dataplane/dpdk/pci_checks.hpp"

#include <catch2/catch.hpp>
#include <fstream>

#include "tests/unit/ports/scratch_folder.hpp"

using namespace sherd;
using Catch::Contains;
namespace fs = std::filesystem;

TEST_CASE("pci: addresses are brought to sysfs's form") {
  CHECK(pci_address("3B:00.1") == "0000:3b:00.1");
  CHECK(pci_address("0001:3b:00.0,rxq_cqe_comp_en=0") == "0001:3b:00.0");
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
  CHECK_NOTHROW(require_hugepages(sysfs.path));
}
