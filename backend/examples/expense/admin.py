from django.contrib import admin
from django.http import HttpRequest

from backend.examples.expense.models import Claim, Employee
from tickets.admin import CheckedAdmin, SubjectAdmin


@admin.register(Claim)
class ClaimAdmin(SubjectAdmin):
    fields = ("claimant", "purpose", "amount", "spent_on", "category", "cost_centre", "remark")
    readonly_fields = fields
    list_display = ("__str__", "ticket_id", "claimant", "ticket_status", "ticket_diagnosis")
    search_fields = ("purpose", "claimant__username")

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        """An approval is for the claim as it stood, so only `resubmit` changes one."""
        return False


@admin.register(Employee)
class EmployeeAdmin(CheckedAdmin, admin.ModelAdmin):
    raw_id_fields = ("user", "manager")
