#include "tests/simulator/dealt/hazards.hpp"

namespace sherd::sim::dealt {

void Hazards::step() {
  while (deadline() <= ground_.now()) agenda_.extract(agenda_.begin()).mapped()();
}

std::vector<HostId> Hazards::everyone() const {
  std::vector<HostId> hosts;
  hosts.reserve(ground_.boxes.size() + ground_.live_dealers.size());
  for (const Box* box : ground_.boxes) hosts.push_back(box->id);
  for (const auto& [host, tenant] : ground_.live_dealers) hosts.push_back(host);
  return hosts;
}

void Hazards::inflict(Fault fault, Box& box, Duration length) {
  Record& record = ground_.record;
  ground_.narrate("fault: {}, aimed at {}, for {} ms", fault_names.at(static_cast<size_t>(fault)), box.name,
                  length / 1ms);
  switch (fault) {
    case Fault::crash:
      return crash(box, length);
    case Fault::crash_several:
    case Fault::power_cut:
      for (Box* each : ground_.boxes) {
        if (fault == Fault::power_cut || random_.chance(0.4)) crash(*each, random_.chance(0.7) ? length / 2 : outage());
      }
      return;
    case Fault::pause:
      record.count(Tally::pauses);
      box.paused = box.running();
      return after(length, [&box] { box.paused = false; });
    case Fault::isolation:
      return isolate(box.id, length, random_.chance(0.5));
    case Fault::split:
      return split(length);
    case Fault::stream_reset:
      record.count(Tally::resets);
      for (const HostId other : everyone()) {
        if (random_.chance(0.5)) ground_.network.reset_streams(box.id, other);
      }
      return;
    case Fault::stalled_disk:
      record.count(Tally::disk_stalls);
      box.disk_stalled = true;
      return after(length, [&box] { box.disk_stalled = false; });
    case Fault::full_disk:
      record.count(Tally::full_disks);
      box.disk.set_capacity(0);
      return after(2 * length, [&box] { box.disk.set_capacity(UINT64_MAX); });
    case Fault::failed_write:
      box.disk.fail_writes(true);
      return after(length, [this, &box] {
        box.disk.fail_writes(false);
        ground_.start(box);
      });
    case Fault::damage:
    case Fault::site_loss:
      return;
    default:
      return strike_dealer(fault, length);
  }
}

void Hazards::split(Duration length) {
  ground_.record.count(Tally::partitions);
  const auto sides = random_.draw<uint64_t>();
  const std::vector<HostId> hosts = everyone();
  for (size_t one = 0; one < hosts.size(); ++one) {
    for (size_t other = 0; other < one; ++other) {
      if (((sides >> one ^ sides >> other) & 1) != 0) separate(hosts[one], hosts[other], length, sides >> 63 != 0);
    }
  }
}

void Hazards::strike_dealer(Fault fault, Duration length) {
  const auto cued = std::ranges::find(dealers_->seats, cued_by_, &Dealers::Seat::host);
  Dealers::Seat& seat = cued != dealers_->seats.end() ? *cued : dealers_->seats[random_.below(dealers_->seats.size())];
  if (!seat.running()) return;
  if (fault == Fault::dealer_pause) {
    seat.paused = true;
    return after(2 * length, [&seat] { seat.paused = false; });
  }
  // What is on its way to these is lost, or late.
  const double share = pick(random_, {0.2, 0.4, 0.7});
  const bool noticed = fault == Fault::dealer_death || random_.chance(0.5);
  for (const Box* box : ground_.boxes) {
    if (random_.chance(share)) separate(seat.host, box->id, 2 * length, noticed);
  }
  if (fault != Fault::dealer_death) return;
  dealers_->kill(seat);
  after(length, [this, &seat] { dealers_->start(seat); });
}

void Hazards::crash(Box& box, Duration down) {
  if (!box.running()) return;
  // What it has sent may still arrive, or not.
  for (const HostId other : random_.chance(0.5) ? everyone() : std::vector<HostId>{}) {
    if (random_.chance(0.7)) ground_.network.reset_streams(box.id, other);
  }
  ground_.crash(box);
  after(down, [this, &box] {
    ground_.start(box);
    on_restarted(box);
  });
}

void Hazards::separate(HostId one, HostId other, Duration length, bool noticed) {
  ground_.network.block(one, other, true);
  if (noticed) ground_.network.reset_streams(one, other);
  after(length, [=, this] { ground_.network.block(one, other, false); });
}

void Hazards::isolate(HostId host, Duration length, bool noticed) {
  ground_.narrate("{} is cut off for {} ms", ground_.boxes.at(host - 1)->name, length / 1ms);
  ground_.record.count(Tally::partitions);
  for (const HostId other : everyone()) separate(host, other, length, noticed);
}

void Hazards::cease() {
  ground_.narrate("everything heals");
  relented_ = true;
  agenda_.clear();
  ground_.network.heal();
}

void Hazards::revive(Box& box) {
  box.disk_stalled = box.paused = false;
  box.disk.fail_writes(false);
  box.disk.set_capacity(UINT64_MAX);
  ground_.start(box);
}

}  // namespace sherd::sim::dealt
