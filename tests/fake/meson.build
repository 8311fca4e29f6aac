# Fake hardware, and builds of the whole command on top of it.
fake_sources = files(
)
