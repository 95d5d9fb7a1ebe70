"""A result as JUnit XML: a suite for each held-out set, and a case for each check."""

from collections.abc import Sequence
from xml.etree import ElementTree

from probeaudit.audit.check import Check
from probeaudit.support.text import printable


def render(all_checks: Sequence[Check]) -> str:
    root = ElementTree.Element("testsuites", _counts(all_checks), name="probeaudit")
    del root.attrib["skipped"]  # The common schema (Jenkins' junit-10.xsd) has it only on a suite.
    for test_set in dict.fromkeys(check.test_set for check in all_checks):
        checks = tuple(check for check in all_checks if check.test_set == test_set)
        name = printable(test_set)
        suite = ElementTree.SubElement(root, "testsuite", _counts(checks), name=name)
        for check in checks:
            case = ElementTree.SubElement(suite, "testcase", name=printable(check.name))
            case.set("classname", f"probeaudit.{name}")
            if check.status != "passed":
                outcome = ElementTree.SubElement(case, "skipped" if check else "failure")
                outcome.set("message", printable(f"{check.verdict}: {check.summary}"))
            else:
                outcome = ElementTree.SubElement(case, "system-out")
            outcome.text = repr(check)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"


def _counts(checks: Sequence[Check]) -> dict[str, str]:
    failures = sum(not check for check in checks)
    skipped = sum(check.status in ("waived", "not_applicable") for check in checks)
    counts = {"tests": len(checks), "failures": failures, "errors": 0, "skipped": skipped}
    return {name: str(count) for name, count in counts.items()}
