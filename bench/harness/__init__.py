"""The benchmarks. To add one, write a function with `@case` in a module of `cases`."""
