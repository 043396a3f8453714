#include "cli/doctor/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/console.hpp"

namespace sherd::cli::doctor {
namespace {

constexpr size_t longest_cell = 4096;

/// The last cell of a row runs on freely.
using Row = std::vector<std::string>;

std::string align(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t column = 0; column + 1 < row.size(); ++column)
      text += fmt::format("{:{}}  ", row[column], widths[column]);
    // Unlike printable(), this keeps UTF-8, so that a command with such a path can still be pasted.
    for (const char letter : row.back().substr(0, longest_cell)) {
      text += static_cast<unsigned char>(letter) < ' ' || letter == '\x7f' ? '?' : letter;
    }
    text += '\n';
  }
  return text;
}

std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

std::string link_of(const Interface& interface) {
  if (!interface.carrier) return interface.up ? "no carrier" : "down";
  return interface.megabits ? fmt::format("{:g} Gb/s", static_cast<double>(*interface.megabits) / 1000) : "up";
}

Row row_of(const Nic& nic) {
  const PciDevice device = nic.device.value_or(PciDevice{});
  const Interface interface = nic.interface.value_or(Interface{});
  return {or_dash(device.address),
          or_dash(interface.name),
          or_dash(nic.interface ? interface.driver : device.driver),
          device.numa_node ? std::to_string(*device.numa_node) : "-",
          or_dash(device.iommu_group),
          nic.interface ? link_of(interface) : "-",
          nic.interface ? std::to_string(interface.mtu) : "-",
          or_dash(interface.xdp),
          or_dash(join(nic.duties))};
}

}  // namespace

size_t Report::count(Verdict verdict) const {
  return static_cast<size_t>(std::ranges::count(findings, verdict, &Finding::verdict));
}

std::vector<Nic> list_nics(const Host& host) {
  std::vector<Nic> nics;
  std::set<const Interface*> listed;
  for (const PciDevice& device : host.devices) {
    const std::vector<const Interface*> interfaces = host.network.on_device(device.address);
    if (device.is_nic && interfaces.empty()) nics.push_back({device});
    for (const Interface* interface : interfaces) {
      nics.push_back({device, *interface, host.network.duties(*interface)});
      listed.insert(interface);
    }
  }
  // A host with containers has virtual interfaces by the hundred, and few have an address.
  for (const Interface& interface : host.network.interfaces()) {
    const bool matters = !interface.addresses.empty() || !interface.bus.empty() || interface.default_route;
    if (interface.loopback || listed.contains(&interface) || !matters) continue;
    nics.push_back({std::nullopt, interface, host.network.duties(interface)});
  }
  return nics;
}

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 5> names{"ok", "note", "skipped", "warning", "failed"};
  return names.at(static_cast<size_t>(verdict));
}

std::string format_table(const Report& report) {
  std::vector<Row> rows{{"CHECK", "RESULT", "DETAIL"}};
  for (const Finding& finding : report.findings) {
    std::string result(name_of(finding.verdict));
    if (finding.verdict >= Verdict::warning) result = finding.verdict == Verdict::failed ? "FAILED" : "WARNING";
    rows.push_back({finding.check, result, finding.detail});
    if (!finding.fix.empty()) rows.push_back({"", "", "  $ " + finding.fix});
  }
  std::string text = align(rows) + "\n";
  if (!report.nics.empty()) {
    rows = {{"PCI", "INTERFACE", "DRIVER", "NUMA", "GROUP", "LINK", "MTU", "XDP", "CARRIES"}};
    for (const Nic& nic : report.nics) rows.push_back(row_of(nic));
    text += align(rows) + "\n";
  }
  return text + fmt::format("{}, {}.", count_of(report.count(Verdict::failed), "failure"),
                            count_of(report.count(Verdict::warning), "warning"));
}

}  // namespace sherd::cli::doctor
