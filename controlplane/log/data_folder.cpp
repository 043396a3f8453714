#include "controlplane/log/data_folder.hpp"

#include <algorithm>
#include <array>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "controlplane/log/root.hpp"
#include "controlplane/log/sector.hpp"

namespace sherd {
namespace {

constexpr const char* identity_name = "identity";
/// Each of the two copies has this much of the file.
constexpr size_t copy_bytes = 32 * KiB;

using Magic = std::array<uint8_t, 8>;
constexpr Magic magic{'s', 'h', 'e', 'r', 'd', 'd', 'i', 'r'};

/// The identity is where the folder's id is learned, so its own checksums cannot depend on that.
SectorChecksum identity_checksum() { return SectorChecksum(FolderId{}); }

std::optional<Document> read_copy(BlockDevice& device, size_t offset) {
  return read_document(device, identity_name, offset, copy_bytes, identity_checksum());
}

Document identity_document(const FolderIdentity& identity) {
  Buffer content;
  Writer{content}(magic, disk_format_version, identity);
  return {.content = Bytes(std::move(content))};
}

}  // namespace

void format_folder(BlockDevice& device, const FolderIdentity& identity) {
  if (const std::vector<FileInfo> files = device.list(); !files.empty()) {
    throw Error("cannot format {}: it already holds {}; choose an empty folder", device.location(), files[0].name);
  }
  const Document document = identity_document(identity);
  if (document_bytes(document.content.size()) > copy_bytes) {
    throw Error("cannot format {}: the cluster's description is over {} KiB; shorten its names and labels",
                device.location(), copy_bytes / KiB);
  }
  BlockBuffer both = BlockBuffer::zeros(2 * copy_bytes);
  for (const size_t offset : {size_t{0}, copy_bytes}) {
    const BlockBuffer copy = seal_document(document, identity_checksum(), offset);
    std::ranges::copy(copy.view(), both.data() + offset);
  }
  Root::format(device, SectorChecksum(identity.folder()));
  // Last, so that a folder with an identity is complete.
  device.perform(DiskOperation::create(identity_name, both.size()));
  device.perform(DiskOperation::write(identity_name, 0, std::move(both)));
}

FolderIdentity read_identity(BlockDevice& device) {
  const std::vector<FileInfo> files = device.list();
  if (std::ranges::find(files, identity_name, &FileInfo::name) == files.end()) {
    throw Error(
        "{} is not a formatted data folder: it has no identity file. Check the path and that its disk is mounted. "
        "`sherd init` formats the folders of a new cluster; a node whose data is gone must not vote again",
        device.location());
  }
  const std::string path = device.path_of(identity_name);
  const std::optional<Document> first = read_copy(device, 0);
  const std::optional<Document> second = read_copy(device, copy_bytes);
  if (!first && !second) {
    throw Error("{} is damaged at offset 0, and so is its second copy; restore this file from a backup", path);
  }
  if (!first || !second) log::warning("{} is damaged at offset {}; using its other copy", path, first ? copy_bytes : 0);

  Reader reader((first ? first : second)->content.view());
  const bool ours = reader.read<Magic>() == magic;
  if (const auto version = reader.read<uint32_t>(); ours && version != disk_format_version) {
    throw Error("{} is in disk format version {}, and this Sherd reads version {}; run a newer Sherd",
                device.location(), version, disk_format_version);
  }
  auto identity = reader.read<FolderIdentity>();
  if (!ours || !reader.finished() || identity.cluster.find(identity.node) == nullptr) {
    throw Error("{} does not describe a member of a Sherd cluster; check the data folder's path", path);
  }
  return identity;
}

DiskOperation identity_write(const FolderIdentity& identity, size_t copy) {
  const size_t offset = copy * copy_bytes;
  return DiskOperation::write(identity_name, offset,
                              seal_document(identity_document(identity), identity_checksum(), offset));
}

void restore_identity(BlockDevice& device, const FolderIdentity& identity) {
  for (const size_t copy : {size_t{0}, size_t{1}}) {
    if (!read_copy(device, copy * copy_bytes)) device.attempt(identity_write(identity, copy));
  }
}

}  // namespace sherd
