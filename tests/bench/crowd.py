"""Usher among many other tickets: its drain and wake, its pages and searches, and the inbox."""

from tests.bench import data, desk, inbox, measures, purchases
from tests.bench.jobs import RETURN


def measure(usher, options, note):
    # Before and after, so that drift is not taken for the crowd's doing.
    for name in ("usher_alone", "usher_in_a_crowd", "usher_alone"):
        data.empty()
        if crowded := name == "usher_in_a_crowd":
            data.add_crowd(options.crowd)
        for _ in range(2 + 2 * crowded):
            used = measures.drain(usher, RETURN, options.orders, most_runs=3)
            median, p95 = measures.wake(usher, options.wakes)
            note(name, drain_per_s=used["jobs_per_s"], cpu_ms_per_order=used["job_cpu_ms"])
            # The worker's time cannot depend on the crowd, so it shows how the machine drifts.
            note(
                name,
                crowd_worker_cpu_ms=used["worker_cpu_ms"],
                crowd_postgres_cpu_ms=used["postgres_cpu_ms"],
            )
            note(name, wake_p50_ms=median, wake_p95_ms=p95)
        if crowded:
            times = desk.time_pages(desk.pages())
            slowest = max(times, key=times.get)
            note(slowest, slowest_page_ms=times[slowest])
            data.name_clients(options.crowd)
            for page, taken in desk.time_pages(desk.searches()).items():
                note(page, search_ms=taken)
    if (tasks := options.crowd // 100) >= inbox.FEWEST_TASKS:
        data.empty()
        purchases.add(purchases.declare(), options.crowd, tasks)
        for case, (page, _), (api, _) in inbox.measure(tasks):
            note(case, inbox_ms=page, tasks_api_ms=api)
