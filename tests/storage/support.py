"""Reading and editing HDF5 files, past the library."""

import json

import h5py


def arrays_of(path):
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][...] for name in names if isinstance(file[name], h5py.Dataset)}


def replace(path, name, change):
    with h5py.File(path, "r+") as file:
        file[name] = change(file.pop(name)[...])


def header_with(**fields):
    return lambda data: bytearray(json.dumps(json.loads(bytes(data)) | fields).encode() + b"\n")
