executable('backtrail-monitor', 'main.c', dependencies: [server, names], install: true)
