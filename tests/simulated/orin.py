"""JetPack 6's Python and libraries under qemu-user, with an Orin's cores. .ci/targets installs them."""

import os
import subprocess
from pathlib import Path

PROJECT = Path(__file__).parents[2]
TARGETS = PROJECT / "build" / "targets"
_SEARCH_PATH = os.pathsep.join(map(str, (TARGETS / "arm64-site", PROJECT, PROJECT / "firmware_bridge")))
ARM_PYTHON = [
    *("-L", TARGETS / "arm64", "-E", f"PYTHONPATH={_SEARCH_PATH}"),
    TARGETS / "arm64-python/bin/python3.10",
]
_MOUNT = (
    'mount --bind "$0/cpu" /sys/devices/system/cpu && mount --bind "$0/cpuinfo" /proc/cpuinfo && exec "$@"'
)
_CORTEX_A78AE = (
    "Features\t: fp asimd aes crc32 atomics fphp asimdhp asimdrdm asimddp\nCPU implementer\t: 0x41\n"
    "CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd42\nCPU revision\t: 1\n"
)


def on_orin(folder, present, online, *arguments):
    """Runs Python in a mount namespace of its own. `online` is a list of cores."""
    every = _listed(range(present))
    files = {"kernel_max": 255, "possible": every, "present": every, "online": _listed(online)}
    for core in range(present):  # the kernel keeps an offline core's frequencies, and drops its topology
        own = {"cpufreq/cpuinfo_max_freq": 1984000, "cpufreq/cpuinfo_min_freq": 115200}
        if core in online:
            cluster = _listed([other for other in online if other // 4 == core // 4])
            topology = {"physical_package_id": core // 4, "core_id": core % 4, "core_cpus_list": core}
            topology |= {"thread_siblings_list": core, "core_siblings_list": cluster}
            own |= {f"topology/{name}": value for name, value in topology.items()}
        files |= {
            f"cpu{core}/{name}": value for name, value in (own | {"online": int(core in online)}).items()
        }
    for name, value in files.items():
        (folder / "cpu" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "cpu" / name).write_text(f"{value}\n")
    (folder / "cpuinfo").write_text("".join(f"processor\t: {core}\n{_CORTEX_A78AE}\n" for core in online))
    emulator = ["qemu-aarch64", "-cpu", "cortex-a76", *ARM_PYTHON]
    command = ["unshare", "--mount", "sh", "-c", _MOUNT, folder, *emulator, *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder, timeout=1800)


def _listed(cores):
    firsts = [core for core in cores if core - 1 not in cores]
    lasts = [core for core in cores if core + 1 not in cores]
    return ",".join(f"{a}-{b}" if a != b else str(a) for a, b in zip(firsts, lasts, strict=True))
