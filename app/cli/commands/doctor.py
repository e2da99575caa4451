"""The command that checks the installation."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ..application import app, reporting_failure, show
from ..options import AsJson, Device

if TYPE_CHECKING:
    from ...jobs.doctor import DoctorResult


@app.command()
def doctor(
    device: Annotated[Device | None, typer.Option(help="Test only this device, and fail if it is unusable.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show versions and devices, and self-test every kernel."""
    with reporting_failure(as_json):
        from ... import api
        from .. import progress

        result = api.doctor(device.value if device else None, track=progress.track_cases)
    show(result, as_json, doctor_text)
    faulty = [
        found
        for found in result["devices"]
        if not found["usable"] and (found["name"] == device or "self_test" in found)
    ]
    for found in faulty:
        print(f"The device {found['name']} cannot be used. {found['why']}", file=sys.stderr)
    if faulty:
        raise typer.Exit(1)


def doctor_text(result: "DoctorResult") -> str:
    """List the versions, the devices, and the cases that failed."""
    from ..text_output import table_text

    devices, failures = [], []
    for device in result["devices"]:
        test = device.get("self_test")
        passed = f"{test['cases'] - len(test['failures'])} of {test['cases']} cases pass" if test else "not tested"
        devices.append([device["name"], "usable" if device["usable"] else "not usable", passed, device["why"]])
        if test:
            failures += [f"{device['name']}, {case}: {fault}" for case, fault in test["failures"].items()]
    facts = [*result["versions"].items(), ("threads", str(result["threads"]))]
    return "\n\n".join([table_text(facts, left=2), table_text(devices, left=4), *failures])
