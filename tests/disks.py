"""Disks that are full or locked."""

import ctypes
import os
import sys
from contextlib import contextmanager

import pytest


@contextmanager
def full_disk(most_bytes):
    """No file can be written past `most_bytes`."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def read_only(path):
    """A file or folder that truly takes no write."""
    mode = path.stat().st_mode
    path.chmod(mode & ~0o222)
    try:
        with _as_a_plain_user():
            yield
    finally:
        path.chmod(mode)


@contextmanager
def _as_a_plain_user():
    """Root writes anywhere, so on Linux this thread lays down that capability for a while."""
    if not hasattr(os, "geteuid") or os.geteuid() != 0:
        yield
        return
    if sys.platform != "linux":
        pytest.skip("root writes anywhere")
    libc, version_3, override_permissions = ctypes.CDLL(None), 0x20080522, 1 << 1
    header, held = (ctypes.c_uint32 * 2)(version_3, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, held) == 0
    fewer = (ctypes.c_uint32 * 6)(held[0] & ~override_permissions, *held[1:])
    assert libc.capset(header, fewer) == 0
    try:
        yield
    finally:
        libc.capset(header, held)
