"""What the routes for tasks take and give. A person is named by their username."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from tickets.engine.users import name_of, user_called
from tickets.forms import describe
from tickets.http.formats import FixedFormats
from tickets.http.strict import Filters, Strict
from tickets.worklist import LISTS, MAX_SEARCH, Detail
from tickets.worklist.values import TYPES


class UserField(serializers.CharField):
    def to_internal_value(self, data: Any) -> Any:
        name = super().to_internal_value(data)
        super().run_validators(name)  # The database cannot look for a NUL.
        if (user := user_called(name)) is None:
            raise serializers.ValidationError("No user has this username.")
        return user

    def run_validators(self, value: Any) -> None:
        """They are for the text, and have seen it."""


class TaskNarrowing(Filters):
    search = serializers.CharField(max_length=MAX_SEARCH)
    type = serializers.CharField()
    status = serializers.CharField()
    group = serializers.CharField(help_text="The name of one to which it is offered.")
    overdue = serializers.BooleanField()
    person = serializers.CharField(help_text="The assignee's username.")


class TaskFilters(TaskNarrowing):
    list = serializers.ChoiceField(list(LISTS.items()), help_text="By default, open.")


class AssigneeQuery(Filters):
    search = serializers.CharField(
        max_length=MAX_SEARCH, help_text="Parts of a name or a username."
    )


class TaskClaimSerializer(Strict):
    stay = serializers.IntegerField(required=False, help_text="Act only in this stay.")


class TaskReleaseSerializer(TaskClaimSerializer):
    revision = serializers.IntegerField(required=False, help_text="Change only this revision.")


class TaskAssignSerializer(TaskReleaseSerializer):
    user = UserField(help_text="A username.")


class HandOverSerializer(Strict):
    person = UserField(help_text="The username of whoever has the tasks.")
    to = UserField(required=False, help_text="Without one, they go back to their groups.")


class PersonSerializer(serializers.Serializer[Any]):
    username = serializers.CharField(source="get_username")
    name = serializers.SerializerMethodField()

    def get_name(self, user: Any) -> str:
        return name_of(user)


class Labelled(FixedFormats):
    # A serializer has a `label` of its own.
    label = serializers.CharField()  # type: ignore[assignment]


class TaskDoneSerializer(Labelled):
    action = serializers.CharField()
    at = serializers.DateTimeField()


class TaskSerializer(FixedFormats):
    id = serializers.IntegerField(help_text="The ticket's.")
    type = serializers.CharField(source="type.name")
    key = serializers.CharField(source="ticket.key", allow_null=True)
    title = serializers.CharField()
    status = serializers.CharField(help_text="The task's.")
    ticket_status = serializers.CharField(help_text="It may differ once the task is done.")
    stay = serializers.IntegerField()
    revision = serializers.IntegerField(help_text="Every change to an open task raises it.")
    since = serializers.DateTimeField(allow_null=True)
    due_at = serializers.DateTimeField(allow_null=True)
    overdue = serializers.BooleanField()
    assignee = PersonSerializer(allow_null=True)
    groups = serializers.ListField(child=serializers.CharField())
    is_mine = serializers.BooleanField()
    may_claim = serializers.BooleanField()
    nobody_can_act = serializers.CharField(help_text="For a lead: the cause, or empty.")
    done = TaskDoneSerializer(allow_null=True, help_text="Your latest step, or null if it is open.")


class TaskValueSerializer(Labelled):
    name = serializers.CharField()
    type = serializers.CharField(help_text=f"One of: {', '.join(TYPES)}.")
    value = serializers.JSONField(allow_null=True)
    text = serializers.CharField(help_text="The value for people.")
    url = serializers.CharField(allow_null=True, help_text="Where a file or a web address leads.")


class StoryEntrySerializer(FixedFormats):
    at = serializers.DateTimeField()
    action = serializers.CharField()
    text = serializers.CharField()
    by = serializers.CharField(help_text="A person's name, or empty if no person did it.")
    arguments = TaskValueSerializer(many=True)


class ChoiceSerializer(Labelled):
    value = serializers.JSONField()


class FormFieldSerializer(Labelled):
    name = serializers.CharField()
    help = serializers.CharField()
    type = serializers.CharField()
    format = serializers.CharField(allow_null=True)
    currency = serializers.CharField(allow_null=True)
    minimum = serializers.CharField(allow_null=True)
    maximum = serializers.CharField(allow_null=True)
    required = serializers.BooleanField()  # type: ignore[assignment]
    secret = serializers.BooleanField()
    choices = ChoiceSerializer(many=True)
    initial = serializers.JSONField(allow_null=True)


class TaskActionSerializer(Labelled):
    name = serializers.CharField()
    help = serializers.CharField()
    needs_claim = serializers.BooleanField(help_text="Claim the task before you call it.")
    form = FormFieldSerializer(many=True, help_text="What it takes as `arguments`.")


class TaskDetailSerializer(TaskSerializer):
    shows = TaskValueSerializer(many=True, source="fields")
    story = StoryEntrySerializer(many=True)
    actions = serializers.SerializerMethodField()
    may_release = serializers.BooleanField()
    may_assign = serializers.BooleanField()

    def get_fields(self) -> dict[str, Any]:
        fields = super().get_fields()
        for name in TaskSerializer().get_fields():
            fields[name].source = f"item.{fields[name].source or name}"
        return fields

    @extend_schema_field(TaskActionSerializer(many=True))
    def get_actions(self, task: Detail) -> list[dict[str, Any]]:
        return [
            {
                "name": action.spec.name,
                "label": action.label,
                "help": action.spec.help,
                "needs_claim": action in task.after_claim,
                "form": describe(task.item.ticket, action, self.context["user"]),
            }
            for action in (*task.actions, *task.after_claim)
        ]


class TaskActedSerializer(serializers.Serializer[Any]):
    status = serializers.CharField(help_text="The ticket's, afterwards.")
    next_task = serializers.IntegerField(allow_null=True)


class AssignmentSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    assignee = PersonSerializer(allow_null=True)


class AssigneesSerializer(serializers.Serializer[Any]):
    users = PersonSerializer(many=True)
    complete = serializers.BooleanField(help_text="If it is false, narrow it with `search`.")


class WorkloadSerializer(serializers.Serializer[Any]):
    person = PersonSerializer()
    count = serializers.IntegerField()


class TaskCountsSerializer(serializers.Serializer[Any]):
    mine = serializers.IntegerField()
    groups = serializers.IntegerField()
    others = serializers.IntegerField()
    people = WorkloadSerializer(many=True, help_text="Who has the `others`.")


class TaskKeptSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    code = serializers.CharField()
    detail = serializers.CharField()


class HandedOverSerializer(serializers.Serializer[Any]):
    given = serializers.ListField(child=serializers.IntegerField())
    kept = TaskKeptSerializer(many=True, help_text="Those that could not be given, and why.")
