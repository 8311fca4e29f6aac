"""The vendors' formulas, evaluated by Python itself: a second opinion that shares no code."""
import json
import re

NAME = r"(?:[\w.:@?#]|\\.)+"
WORDS = {"if", "else", "min", "max", "d_ratio"}
CONSTANTS = {"num_packages": 2, "num_dies": 4, "num_cores": 24, "num_cpus": 48,
             "num_cpus_online": 40, "cores_per_socket": 12, "system_tsc_freq": 2.1e9, "slots": 5,
             "has_pmem": 1, "core_wide": 0, "duration_time": 1.75}
BOXES = 14


def is_number(word):
    return re.fullmatch(r"[\d.]+(e\d*)?|0x\w+", word, re.I)


def run_python(expression, **names):
    """None after a division by zero."""
    for symbol, word in (("&&", " and "), ("||", " or "), ("&", " and "), ("|", " or "),
                         ("^", " != "), ("> =", ">=")):
        expression = expression.replace(symbol, word)
    try:
        return eval(expression.strip(), {"d_ratio": lambda a, b: a / b if b else 0, **names})
    except ZeroDivisionError:
        return None


class LinuxMetrics:
    """One directory of pmu-events. `count` gives the value of an event, by its name for -e."""

    def __init__(self, directory, constants, count):
        self.constants, self.count, self.known = constants, count, {}
        standard = {record.get("MetricName", "").lower(): record
                    for top in directory.parents if top.name == "arm64"
                    for record in records_in(top)}
        self.metrics = {}
        for record in records_in(directory):
            record = {**standard.get(record.get("ArchStdEvent", "?").lower(), {}), **record}
            if "MetricExpr" in record:
                core = record.get("Unit") if record.get("Unit", "").startswith("cpu_") else None
                self.metrics.setdefault((record["MetricName"], core), record)

    def word(self, name, metric, core):
        for key in ((name, core), (name, None)):
            if key in self.metrics and key[0] != metric:
                value = self.raw(*key)
                return 1 / 0 if value is None else value
        if name.lstrip("#").lower() in self.constants and name != "slots":
            return self.constants[name.lstrip("#").lower()]
        return self.count(name.replace("@", "/").replace("\\", ""), core)

    def evaluate(self, text, metric, core):
        text = re.sub(rf"has_event\(({NAME})\)", r"(\1 > 0)", text)
        text = re.sub(rf"source_count\({NAME}\)", str(BOXES), text)
        text = re.sub(r"strcmp_cpuid_str\((\w+)\)",
                      lambda m: str(int(int(m[1], 16) == self.constants["midr"])), text)
        python = re.sub(NAME, lambda m: m[0] if m[0] in WORDS or is_number(m[0])
                        else f"word({m[0]!r})", text)
        # An event is asked for even in a branch that a division by zero cuts short.
        for name in re.findall(NAME, text):
            if name not in WORDS and not is_number(name):
                run_python("word(name)", name=name, word=lambda n: self.word(n, metric, core))
        return run_python(python, word=lambda name: self.word(name, metric, core))

    def raw(self, name, core):
        if (name, core) not in self.known:
            self.known[name, core] = self.evaluate(self.metrics[name, core]["MetricExpr"], name,
                                                   core)
        return self.known[name, core]

    def value(self, name, core):
        scale = re.match(r"[\d.]+(e-?\d+)?", self.metrics[name, core].get("ScaleUnit", "1"), re.I)
        raw = self.raw(name, core)
        return None if raw is None else raw * float(scale[0])

    def over_threshold(self, name, core):
        text = self.metrics[name, core].get("MetricThreshold")
        return self.evaluate(text, None, core) if text else False


def records_in(directory):
    for path in sorted(directory.glob("*.json")):
        records = json.loads(path.read_text())
        yield from records if isinstance(records, list) else []


class IntelMetrics:
    """One metrics file of Intel's perfmon repository."""

    def __init__(self, path, constants, count):
        self.constants, self.count = constants, count
        self.metrics = {(record["MetricName"], None): record
                        for record in json.loads(path.read_text())["Metrics"]}

    def constant(self, name, record):
        seconds, hertz = self.constants["duration_time"], self.constants["system_tsc_freq"]
        return float(name) if name.isdigit() else {
            "HYPERTHREADING_ON": self.constants["smt_on"],
            "THREADS_PER_CORE": 1 + self.constants["smt_on"],
            "DURATIONTIMEINMILLISECONDS": 1000 * seconds,
            "SYSTEM_TSC_FREQ": hertz * seconds if record["Category"] == "TMA" else hertz,
            "SOCKET_COUNT": self.constants["num_packages"],
            "CORES_PER_SOCKET": self.constants["cores_per_socket"],
            "CHAS_PER_SOCKET": BOXES,
            "system.sockets[0].cpus.count * system.socket_count":
                self.constants["num_cpus_online"]}[name]

    def value(self, name, core):
        record = self.metrics[name, core]
        names = {each["Alias"]: self.count(each["Name"], None) for each in record["Events"]}
        names.update({each["Alias"]: self.constant(each["Name"], record)
                      for each in record["Constants"]})
        return run_python(record["Formula"].replace("#NA", "None"), **names,
                          DURATIONTIMEINSECONDS=self.constants["duration_time"])

    def over_threshold(self, name, core):
        threshold = self.metrics[name, core].get("Threshold") or {}
        if not threshold.get("Formula"):
            return False
        by_legacy_name = {record["LegacyName"]: key for key, record in self.metrics.items()}
        names = {each["Alias"]: each["Value"] in by_legacy_name
                 and self.value(*by_legacy_name[each["Value"]])
                 for each in threshold["ThresholdMetrics"]}
        if any(value is None or value is False for value in names.values()):
            return None
        return run_python(threshold["Formula"], **names)
