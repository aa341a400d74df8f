"""What the end-to-end tests stand on: machines, displays, networks and workloads."""
