#include "cli/bench/hardware.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>

#include "base/limits.hpp"

namespace sherd::cli::bench {
namespace {

namespace fs = std::filesystem;

/// The unit of a disk's size in /sys, whatever its sectors are.
constexpr uint64_t sector_bytes = 512;

std::string trimmed(const std::string& text) {
  constexpr const char* padding = " \t\"";
  const size_t first = text.find_first_not_of(padding);
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(padding) + 1 - first);
}

std::string first_line(const fs::path& file) {
  std::ifstream stream(file);
  std::string line;
  std::getline(stream, line);
  return trimmed(line);
}

/// Zero for the -1 of a link that is down.
uint64_t number_in(const std::string& text) {
  uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// From lines of the form "name : value" or "name=value".
std::vector<std::string> values_of(const fs::path& file, std::string_view name) {
  std::vector<std::string> values;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    const size_t mark = line.find_first_of(":=");
    if (mark != std::string::npos && trimmed(line.substr(0, mark)) == name) {
      values.push_back(trimmed(line.substr(mark + 1)));
    }
  }
  return values;
}

std::string value_of(const fs::path& file, std::string_view name) {
  const std::vector<std::string> values = values_of(file, name);
  return values.empty() ? "" : values.front();
}

std::vector<fs::path> devices_in(const fs::path& folder) {
  std::vector<fs::path> devices;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (fs::exists(entry.path() / "device", ignored)) devices.push_back(entry.path());
  }
  std::ranges::sort(devices);
  return devices;
}

}  // namespace

Hardware read_hardware(const fs::path& root) {
  const fs::path cpuinfo = root / "proc/cpuinfo";
  const std::string flags = " " + value_of(cpuinfo, "flags") + " ";
  const auto has = [&](const std::string& flag) { return flags.find(" " + flag + " ") != std::string::npos; };
  Hardware hardware{.cpu = value_of(cpuinfo, "model name"),
                    .logical_cpus = static_cast<unsigned>(values_of(cpuinfo, "processor").size()),
                    .virtual_machine = has("hypervisor"),
                    .memory_bytes = number_in(value_of(root / "proc/meminfo", "MemTotal")) * KiB,
                    .kernel = first_line(root / "proc/sys/kernel/osrelease"),
                    .system = value_of(root / "etc/os-release", "PRETTY_NAME")};
  for (const char* feature : {"aes", "avx2", "avx512f", "vaes", "gfni"}) {
    if (has(feature)) hardware.cpu_features.emplace_back(feature);
  }
  for (const fs::path& nic : devices_in(root / "sys/class/net")) {
    std::error_code ignored;
    hardware.nics.push_back({nic.filename(), fs::read_symlink(nic / "device/driver", ignored).filename(),
                             number_in(first_line(nic / "speed")), number_in(first_line(nic / "mtu"))});
  }
  for (const fs::path& disk : devices_in(root / "sys/block")) {
    hardware.disks.push_back(
        {disk.filename(), first_line(disk / "device/model"), number_in(first_line(disk / "size")) * sector_bytes});
  }
  return hardware;
}

}  // namespace sherd::cli::bench
