"""Commands that show it if they ever run twice, for a model that goes by its history alone."""

import re

from tests.support.model.answers import call


def do_once(request, *jobs, **options):
    """The call for the first of the jobs that is not done, if any."""
    progress = progress_of(request, jobs)
    return next((job_call(job, progress[job], **options) for job in jobs if progress[job] != "done"), None)


def job_call(job, state, file="work.txt", needs=None):
    """It leaves a second line if it runs again, so the model looks first only where it was told to."""
    look = f"grep -qsx {job} {file} || " if state == "unsure" else ""
    first = f"{needs} || exit; " if needs else ""
    return call("bash", command=f"{first}{look}echo {job} >> {file}; touch ~/moment-{job}; sleep 0.2; echo finished")


def progress_of(request, jobs):
    progress = dict.fromkeys(jobs, "due") | dict(re.findall(r"\[(\w) (due|unsure|done)\]", request.text))
    calls = {each.id: each for message in request.messages for each in message.calls if each.name == "bash"}
    for result in (message for message in request.messages if message.call_id in calls):
        job = re.search(r"moment-(\w)", calls[result.call_id].written)[1]
        if result.text.endswith("finished"):
            progress[job] = "done"
        elif "was interrupted by a restart" in result.text:
            progress[job] = "unsure"
        else:
            assert "did not run" in result.text, f"The model cannot tell what became of its command: {result.text}"
    return progress
