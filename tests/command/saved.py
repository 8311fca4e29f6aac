"""Results written by hand, as docs/results.md describes them."""
import json
import statistics

AWKWARD = '=<script>alert("x")</script>, \'y\' &amp;'


def count(event, *runs, status="exact", **members):
    """One value is a single run, and none is a missing count."""
    return {"event": event, "value": round(statistics.mean(runs)) if runs else None,
            "status": status if runs else "unsupported",
            **({"runs": runs} if len(runs) > 1 else {}), **members}


def save(path, *counts, **members):
    path.write_text(json.dumps({"schema": 1, "counts": counts, **members}))
    return path
