# Without a sanitizer, whose own page faults would be counted.
executable('workload', 'workload.c',
  dependencies: dependency('threads'),
  override_options: ['b_sanitize=none'],
)
