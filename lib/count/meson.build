library_sources += files(
  'fields.c',
  'own_rows.c',
  'perf_rows.c',
  'perf_totals.c',
  'result.c',
  'result_load.c',
  'result_match.c',
  'result_metrics.c',
  'result_read.c',
  'result_write.c',
)

library_sources += files(
  'count.c',
  'diagnosis.c',
  'hybrid.c',
  'perf/descriptors.c',
  'perf/open.c',
  'perf/probe.c',
  'perf/refusal.c',
  'perf/replan.c',
  'perf/run.c',
  'places.c',
  'values.c',
)
