"""Confines this process, then becomes a checker: `linux.py SYS_PATH rPATH... wPATH... -- COMMAND...`.

It runs before every checker, so it loads nothing of refold.
"""

import errno
import os
import sys

SYSTEM = """/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/local/lib /usr/share /nix/store
/etc/ld.so.cache /etc/localtime /dev/random /dev/urandom /dev/zero /proc/self /proc/cpuinfo /proc/meminfo
/proc/stat /sys/devices/system/cpu /sys/fs/cgroup""".split()

# What Landlock leaves open, on some kernels or on all: the network, other processes, leaving the process
# group that refold kills, and a file's attributes.
REFUSED = """socket io_uring_setup ptrace process_vm_readv process_vm_writev pidfd_getfd setsid setpgid
truncate chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat futimesat setxattr
lsetxattr fsetxattr removexattr lremovexattr fremovexattr unshare setns keyctl add_key request_key bpf
init_module finit_module delete_module kexec_load kexec_file_load reboot swapon swapoff sethostname
settimeofday clock_settime shmget msgget semget""".split()
REFUSED_BY_NUMBER = (452, 463, 466)  # fchmodat2, setxattrat, removexattrat: too new for some libseccomp
SCOPES_SIGNALS = 6  # the version of Landlock from which it does
F_SETOWN, F_SETOWN_EX = 8, 15


def confine(read: list[str], write: list[str]) -> None:
    import pyseccomp
    from py_landlock import AccessFs, Landlock

    reading = AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.EXECUTE
    writing = ~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK | AccessFs.IOCTL_DEV)
    of_files = AccessFs.READ_FILE | AccessFs.EXECUTE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
    landlock = Landlock(strict=False)
    for paths, access in ((SYSTEM + read, reading), (["/dev/null", *write], writing)):
        for path in filter(os.path.exists, paths):
            landlock.add_path_rule(path, access=access if os.path.isdir(path) else access & of_files)  # noqa: PTH112

    calls, refusal = pyseccomp.SyscallFilter(pyseccomp.ALLOW), pyseccomp.ERRNO(errno.EPERM)
    for call in (*REFUSED, *REFUSED_BY_NUMBER):
        calls.add_rule(refusal, call)
    calls.add_rule(refusal, "prlimit64", pyseccomp.Arg(0, pyseccomp.NE, 0))
    if landlock.abi_version < SCOPES_SIGNALS:
        for call in ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "pidfd_send_signal"):
            calls.add_rule(refusal, call, pyseccomp.Arg(0, pyseccomp.NE, os.getpid()))
        for request in (F_SETOWN, F_SETOWN_EX):
            calls.add_rule(refusal, "fcntl", pyseccomp.Arg(1, pyseccomp.MASKED_EQ, 0xFFFFFFFF, request))
    landlock.apply()
    calls.load()


if __name__ == "__main__":
    sys.path += sys.argv[1].split(os.pathsep)
    end = sys.argv.index("--")
    grants, command = sys.argv[2:end], sys.argv[end + 1 :]
    confine(*([grant[1:] for grant in grants if grant[0] == kind] for kind in "rw"))
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"error: cannot start {command[0]}: {error.strerror}")
