"""Small ext4 file systems on loop devices, which can fill up and lose power."""

import errno
import functools
import os
import shutil
from pathlib import Path

from namespaces import CLONE_NEWNS, lack_of_privilege, run, system_call


def lack_of_loop_devices():
    return lack_of_privilege() or (None if os.access("/dev/loop-control", os.W_OK) else "needs /dev/loop-control")


@functools.cache
def keep_mounts_private():
    """From here on the host sees none of this thread's mounts, and they end with it, as do their loop devices."""
    system_call("unshare", CLONE_NEWNS)
    run("mount", "--make-rprivate", "/")


class LoopDisk:
    """Takes the place of `folder`, with the same files in it."""

    def __init__(self, folder, mebibytes):
        keep_mounts_private()
        self.folder = folder
        self.image = folder.with_suffix(".image")
        run(
            "mkfs.ext4",
            "-q",
            "-b",
            4096,
            "-m",
            0,
            "-E",
            "lazy_itable_init=0",
            "-d",
            folder,
            self.image,
            f"{mebibytes}M",
        )
        shutil.rmtree(folder)
        folder.mkdir()
        self.mount()
        (folder / "lost+found").rmdir()
        run("sync", "--file-system", folder)

    def mount(self):
        # With so long a commit interval, only what a program syncs reaches the image.
        run("mount", "-o", "loop,commit=600", self.image, self.folder)

    def close(self):
        if self.folder.is_mount():
            run("umount", "--lazy", self.folder)

    def writes(self):
        """Those done, and those in flight."""
        device = self.folder.stat().st_dev
        figures = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat").read_text().split()
        return int(figures[4]), int(figures[8])

    def lose_power(self):
        """Once its user is dead: comes back with what had reached the device, and none of the page cache."""
        copy = self.image.with_suffix(".copy")
        while True:
            # A copy made during a write is of no one instant, and no power cut could leave it.
            done, _ = self.writes()
            run("cp", "--sparse=always", self.image, copy)
            if self.writes() == (done, 0):
                break
        self.close()
        copy.replace(self.image)
        self.mount()

    def fill(self):
        with (self.folder / "ballast").open("ab") as ballast:
            step = 64 << 20
            while step >= 4096:
                try:
                    os.posix_fallocate(ballast.fileno(), os.fstat(ballast.fileno()).st_size, step)
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise
                    step //= 2

    def free(self):
        (self.folder / "ballast").unlink()
        run("sync", "--file-system", self.folder)
