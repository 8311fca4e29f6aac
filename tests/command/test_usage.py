from harness import run


def test_version():
    assert run("--version").stdout.startswith("pmuscope 1.")


def test_no_command_is_bad_usage():
    assert "Usage:" in run(status=2).stderr


def test_unknown_command_is_named():
    assert "unknown command 'frobnicate'" in run("frobnicate", status=2).stderr
