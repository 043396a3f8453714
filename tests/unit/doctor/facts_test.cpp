#include <catch2/catch.hpp>
#include <fstream>

#include "cli/doctor/network.hpp"
#include "cli/doctor/survey.hpp"
#include "dataplane/dpdk/pci_checks.hpp"
#include "tests/unit/doctor/hosts.hpp"
#include "tests/unit/ports/scratch_folder.hpp"

namespace sherd::cli::doctor {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

void write(const fs::path& file, const std::string& text) {
  fs::create_directories(file.parent_path());
  std::ofstream(file) << text << "\n";
}

std::vector<std::string> lines_of_sysfs(const Facts& facts) {
  std::vector<std::string> lines = split(facts.format(), "\n");
  std::erase_if(lines, [](const std::string& line) { return !line.starts_with("/sys/"); });
  return lines;
}

void grow_sysfs(const Facts& facts, const fs::path& root) {
  for (const std::string& line : lines_of_sysfs(facts)) {
    const std::string name = split(line).front();
    const fs::path file = root / name.substr(1);
    if (name.ends_with("/driver") || name.ends_with("/iommu_group")) {
      fs::create_directories(file.parent_path());
      fs::create_symlink("../../elsewhere/" + facts.text(name), file);
    } else {
      write(file, facts.text(name));
    }
  }
}

TEST_CASE("a survey of a sysfs tree finds every fact that the tree was grown from") {
  const Facts host = load_host(GENERATE("composed-server", "recorded-virtual-machine"));
  const testing::ScratchFolder root;
  grow_sysfs(host, root.path);
  write(root.path / "sys/devices/system/cpu/cpufreq/topology/thread_siblings_list", "not a core");
  Facts found;
  survey_files(found, root.path);
  CHECK(lines_of_sysfs(host).size() > 20);
  CHECK(lines_of_sysfs(found) == lines_of_sysfs(host));
}

TEST_CASE("the doctor and the node agree on which drivers DPDK can use") {
  const std::string driver =
      GENERATE("vfio-pci", "uio_pci_generic", "igb_uio", "mlx4_core", "mlx5_core", "mana", "ice");
  const testing::ScratchFolder root;
  grow_sysfs(load_host("composed-server", {"/sys/bus/pci/devices/0000:b1:00.0/driver " + driver}), root.path);
  if (const PciDevice device{.driver = driver}; device.on_vfio() || device.on_uio() || device.shared()) {
    CHECK_NOTHROW(require_pci_binding("0000:b1:00.0", root.path / "sys"));
  } else {
    CHECK_THROWS_WITH(require_pci_binding("0000:b1:00.0", root.path / "sys"), Contains("is bound to " + driver));
  }
}

TEST_CASE("a survey takes only the fields and kernel parameters that are checked") {
  const testing::ScratchFolder root;
  write(root.path / "proc/cmdline", "root=/dev/sda1 intel_iommu=on rd.iscsi.password=hunter2 iommu=pt");
  write(root.path / "proc/cpuinfo",
        "model\t\t: 17\nmodel name\t: Some  CPU\nflags\t\t: aes avx2\n\nflags\t\t: aes avx2");
  write(root.path / "proc/self/limits",
        "Max open files  1024  4096  files\nMax locked memory  65536  unlimited  bytes");
  Facts found;
  survey_files(found, root.path);
  CHECK(found.format() == R"(sherd-capture 1
/proc/cmdline intel_iommu=on iommu=pt
/proc/cpuinfo/flags aes avx2
/proc/cpuinfo/model_name Some CPU
/proc/self/limits/Max_locked_memory 65536 unlimited bytes
end)");
}

TEST_CASE("a capture reads back as it was written, and one that is cut or foreign is refused") {
  const std::string text = load_host("recorded-virtual-machine").format();
  CHECK(Facts::parse(text, "file").format() == text);
  CHECK_THROWS_WITH(Facts::parse(text.substr(0, text.find("net/eth0/default")), "file"), Contains("file is cut short"));
  CHECK(Facts::parse("sherd-capture 1  \n  name x \n \nend \n \n", "file").format() == "sherd-capture 1\nname x\nend");
  CHECK_THROWS_WITH(Facts::parse("sherd-capture 1", "file"), Contains("cut short"));
  CHECK_THROWS_WITH(Facts::parse("sherd-capture 2\nend", "file"), Contains("--capture"));
  CHECK_THROWS_WITH(Facts::parse("", "file"), Contains("--capture"));
  CHECK(Facts::parse("sherd-capture 1\nname \x1b[2Jx\nend", "file").text("name") == "?[2Jx");
}

TEST_CASE("lists of cores are read and written as the kernel does") {
  Facts facts;
  facts.add("list", "0-2,5,7-8");
  facts.add("unset", "(null)");
  facts.add("endless", "8190-99999999999");
  CHECK(facts.cores("list") == Cores{0, 1, 2, 5, 7, 8});
  CHECK(format_cores(facts.cores("list")) == "0-2,5,7-8");
  CHECK(facts.cores("unset").empty());
  CHECK(facts.cores("endless") == Cores{8190, 8191});
}

}  // namespace
}  // namespace sherd::cli::doctor
