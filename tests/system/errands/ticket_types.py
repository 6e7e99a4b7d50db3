from tickets import Field, Http, Operation, Status, TicketType

errand = TicketType(
    "errand",
    statuses=[Status("OPEN"), Status("DONE", final=True), Status("FAILED", final=True)],
    # With no retries, DONE shows that no wait and no kill was counted as an attempt.
    operations=[
        Operation("run", Http("office", "POST", "/"), (Field("job", "number"),), timeout=8)
    ],
)
errand.move("finish", capability="errand.end", source="OPEN", target="DONE")
errand.move("give-up", capability="errand.end", source="OPEN", target="FAILED")
