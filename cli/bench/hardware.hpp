// The machine that the generator runs on, as /proc and /sys describe it. What they do not say is left empty or zero.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace sherd::cli::bench {

struct Hardware {
  struct Nic {
    std::string name;
    std::string driver;
    uint64_t megabits = 0;
    uint64_t mtu = 0;
  };
  struct Disk {
    std::string name;
    std::string model;
    uint64_t bytes = 0;
  };

  std::string cpu;
  unsigned logical_cpus = 0;
  /// Of those that matter to sharing and sealing.
  std::vector<std::string> cpu_features;
  bool virtual_machine = false;
  uint64_t memory_bytes = 0;
  std::string kernel;
  std::string system;
  /// Devices only: no loopback, bridge or loop disk.
  std::vector<Nic> nics;
  std::vector<Disk> disks;
};

Hardware read_hardware(const std::filesystem::path& root);

}  // namespace sherd::cli::bench
