// Damage to what a disk holds already.
#pragma once

#include <fmt/core.h>

#include "tests/sim/disk/sim_disk.hpp"
#include "tests/simulator/plan.hpp"

namespace sherd::sim {

/// Flips a bit in a few sectors of those files, or makes them unreadable. Says where.
inline std::vector<std::string> damage(SimDisk& disk, const std::vector<FileInfo>& files, bool unreadable,
                                       SeededRandomness& random) {
  // Most of a disk is zeros, so the damage is aimed at sectors that hold something.
  std::vector<std::pair<const FileInfo*, size_t>> used;
  for (const FileInfo& file : files) {
    const std::vector<uint8_t> bytes = disk.contents(file.name);
    for (size_t at = 0; at + sector_bytes <= bytes.size(); at += sector_bytes) {
      if (load<uint64_t>(&bytes[at]) != 0 || (random.below(8) == 0 && load<uint64_t>(&bytes[at + 504]) != 0)) {
        used.emplace_back(&file, at);
      }
    }
  }
  std::vector<std::string> places;
  for (auto count = pick<size_t>(random, {1, 1, 2, 6}); count != 0 && !used.empty(); --count) {
    const auto [file, at] = used[random.below(used.size())];
    places.push_back(fmt::format("{} at {}", file->name, at));
    if (unreadable) {
      disk.make_unreadable(file->name, at);
    } else {
      disk.flip_bit(file->name, at + random.below(sector_bytes), static_cast<unsigned>(random.below(8)));
    }
  }
  return places;
}

}  // namespace sherd::sim
