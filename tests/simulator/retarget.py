"""Relabels the GPU code in a file, since today's nvcc cannot build for old GPUs.

Usage: retarget.py SOURCE TARGET ARCHITECTURE [PTX_VERSION]
"""

import shutil
import struct
import sys
from pathlib import Path

FATBIN = struct.pack("<IHH", 0xBA55ED50, 1, 16)
PTX = 1


def main():
    source, target, architecture, *ptx_version = sys.argv[1:]
    data = bytearray(Path(source).read_bytes())
    start = data.index(FATBIN)
    while start >= 0:
        entry = start + 16
        end = entry + struct.unpack_from("<Q", data, start + 8)[0]
        while entry < end:
            kind, header_size, payload_size = struct.unpack_from("<H2xIQ", data, entry)
            struct.pack_into("<I", data, entry + 0x1C, int(architecture))
            if kind == PTX and ptx_version:
                major, minor = ptx_version[0].split(".")
                struct.pack_into("<HH", data, entry + 0x18, int(minor), int(major))
            entry += header_size + payload_size
        start = data.find(FATBIN, end)
    Path(target).write_bytes(data)
    shutil.copymode(source, target)


if __name__ == "__main__":
    main()
