name: bench
runtime: nodejs
