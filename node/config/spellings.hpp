// How each choice is written in a configuration file and on the command line.
#pragma once

#include <array>
#include <string_view>

#include "base/log.hpp"
#include "link/port_settings.hpp"
#include "protocol/cluster.hpp"

namespace sherd::byzantine {
enum class Checking : uint8_t;
enum class KeyScheme : uint8_t;
}  // namespace sherd::byzantine

namespace sherd::config {

template <typename T>
struct Spelling {
  std::string_view name;
  T value;
};
template <typename T, size_t N>
using Spellings = std::array<Spelling<T>, N>;

/// Empty if the value has none.
template <typename T, size_t N>
std::string_view spell(const Spellings<T, N>& spellings, T value) {
  for (const Spelling<T>& spelling : spellings) {
    if (spelling.value == value) return spelling.name;
  }
  return {};
}

inline constexpr Spellings<SchemePolicy, 3> schemes{
    {{"shamir", SchemePolicy::shamir}, {"ssms", SchemePolicy::ssms}, {"auto", SchemePolicy::automatic}}};

inline constexpr Spellings<QuorumKind, 4> quorum_kinds{{{"majority", QuorumKind::majority},
                                                        {"flexible", QuorumKind::flexible},
                                                        {"grid", QuorumKind::grid},
                                                        {"byzantine", QuorumKind::byzantine}}};

extern const Spellings<byzantine::Checking, 2> checkings;
extern const Spellings<byzantine::KeyScheme, 2> key_schemes;

inline constexpr Spellings<CoefficientSource, 2> coefficient_sources{
    {{"aes_ctr", CoefficientSource::aes_ctr}, {"system", CoefficientSource::system}}};

inline constexpr Spellings<PortDriver, 6> drivers{{{"udp", PortDriver::udp},
                                                   {"af_xdp", PortDriver::af_xdp},
                                                   {"memif", PortDriver::memif},
                                                   {"ring", PortDriver::ring},
                                                   {"pci", PortDriver::pci},
                                                   {"vdev", PortDriver::vdev}}};

inline constexpr Spellings<log::Format, 2> log_formats{{{"text", log::Format::text}, {"json", log::Format::json}}};

inline constexpr Spellings<log::Level, 5> log_levels{{{"debug", log::Level::debug},
                                                      {"info", log::Level::info},
                                                      {"warning", log::Level::warning},
                                                      {"error", log::Level::error},
                                                      {"off", log::Level::off}}};

}  // namespace sherd::config
