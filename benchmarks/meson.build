# Built only when asked for: ninja benchmarks/NAME.
executable('catalog', 'catalog.c', dependencies: modules, build_by_default: false)
executable('minimal_stat', 'minimal_stat.c', build_by_default: false)
