import subprocess
import sys

from tenants.runtime.queue import Task

REGISTERED = """
import django
django.setup()
from worker.celery import app
app.loader.import_default_modules()
print(*(name for name in app.tasks if not name.startswith("celery.")))
"""


def test_a_new_worker_has_each_task_that_can_be_queued():
    found = subprocess.run([sys.executable, "-c", REGISTERED], capture_output=True, text=True, check=True)
    assert sorted(found.stdout.split()) == sorted(Task)
