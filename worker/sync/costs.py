"""Moves the watcher's reports to the database, and tells the watcher whether there is anything to meter."""

import time

from tenants.actions.metering import close_months, store_report
from tenants.actions.thresholds import check_budgets
from tenants.costs import reports
from tenants.models import PriceList
from tenants.runtime.connections import queue_redis
from tenants.runtime.queue import Lane, Task, enqueue
from worker.celery import app
from worker.sync.base import DatabaseTask

_BATCH = 10
_RESTING = "allotment:metering:budgets-checked"
# Checking the budgets prices the whole month, so it gets at most a hundredth of a worker's time.
_REST_FACTOR = 100


def _check_budgets_unless_resting() -> None:
    if not queue_redis().exists(_RESTING):
        started = time.thread_time()
        check_budgets()
        queue_redis().set(_RESTING, 1, px=1 + int((time.thread_time() - started) * _REST_FACTOR * 1000))


@app.task(name=Task.COLLECT_COSTS, base=DatabaseTask)
def collect_costs() -> None:
    reports.switch(on=(has_prices := PriceList.objects.exists()))
    for entry, report in reports.oldest(_BATCH):
        if has_prices:  # or an empty database would have usage, and refuse the prices of an export
            store_report(report)
        reports.forget(entry)
    if reports.are_waiting():
        enqueue(Task.COLLECT_COSTS, lane=Lane.BULK)
    elif has_prices:
        close_months()
        _check_budgets_unless_resting()
