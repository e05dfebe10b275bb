"""Finding x86-64 instructions above a baseline that run without a CPU check."""
