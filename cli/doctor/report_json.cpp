#include <nlohmann/json.hpp>

#include "cli/doctor/report.hpp"

namespace sherd::cli::doctor {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json or_null(const std::optional<uint64_t>& number) { return number ? Json(*number) : Json(); }

Json json_of(const Nic& nic) {
  const PciDevice device = nic.device.value_or(PciDevice{});
  const Interface interface = nic.interface.value_or(Interface{});
  return {{"pci", or_null(device.address)},
          {"interface", or_null(interface.name)},
          {"driver", or_null(nic.interface ? interface.driver : device.driver)},
          {"numa_node", or_null(device.numa_node)},
          {"iommu_group", or_null(leading_number(device.iommu_group))},
          {"link", nic.interface ? Json(interface.carrier) : Json()},
          {"megabits", or_null(interface.megabits)},
          {"mtu", nic.interface ? Json(interface.mtu) : Json()},
          {"xdp", or_null(interface.xdp)},
          {"addresses", interface.addresses},
          {"carries", nic.duties}};
}

/// A path need not be UTF-8.
std::string text_of(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace); }

}  // namespace

std::string format_json(const Report& report, bool strict) {
  Json checks = Json::array();
  for (const Finding& finding : report.findings) {
    checks.push_back({{"check", finding.check},
                      {"result", name_of(finding.verdict)},
                      {"detail", finding.detail},
                      {"fix", or_null(finding.fix)}});
  }
  Json nics = Json::array();
  for (const Nic& nic : report.nics) nics.push_back(json_of(nic));
  return text_of({{"passed", report.passes(strict)}, {"checks", checks}, {"nics", nics}});
}

std::string format_json_failure(std::string_view error) {
  return text_of({{"passed", false}, {"checks", Json::array()}, {"nics", Json::array()}, {"error", error}});
}

}  // namespace sherd::cli::doctor
