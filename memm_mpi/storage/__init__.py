"""The HDF5 files: one module for each layout. docs/files.md describes them all."""
