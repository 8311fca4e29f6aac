# Static programs for the guests, where they are on PATH. Add each to guest_programs.
guest_programs = [pmuscope]

if host_machine.cpu_family() == 'aarch64'
  guest_programs += executable('loop', 'loop.c', dependencies: dependency('threads'))
endif

alias_target('guest', guest_programs)
