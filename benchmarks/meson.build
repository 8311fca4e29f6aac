# Built only when asked for: ninja benchmarks/NAME.
executable('catalog', 'catalog.c', dependencies: modules, build_by_default: false)
executable('minimal_stat', 'minimal_stat.c', build_by_default: false)

# These use the shared library as any program would, beside their peers where those are installed.
executable('slice_lookup', 'slice_lookup.c', dependencies: shared_dependency, build_by_default: false)
libpfm4 = cc.find_library('pfm', has_headers: 'perfmon/pfmlib.h', required: false)
papi = cc.find_library('papi', has_headers: 'papi.h', required: false)
foreach name, peer : {'encoding': libpfm4, 'first_name': libpfm4, 'reading': papi}
  if peer.found()
    executable(name, name + '.c', dependencies: [shared_dependency, peer], build_by_default: false)
  endif
endforeach
